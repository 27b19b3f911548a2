# zenodo.org/records/15868289: `mmplant data download tomato-disease`.
data = dict(root="data/tomato-disease", ratios=(8, 1, 1))
