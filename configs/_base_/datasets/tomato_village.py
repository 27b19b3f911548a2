# Gehlot, Saxena and Gandhi 2023: `mmplant data download tomato-village`.
# Every published validation file has a copy in train, so the set is split anew by source photo.
data = dict(root="data/tomato-village", ratios=(8, 1, 1))
