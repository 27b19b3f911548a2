# Singh et al. 2020: `mmplant data download plantdoc`.
# The published test split is kept, and validation is taken from train.
data = dict(root="data/plantdoc")
