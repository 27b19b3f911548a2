_base_ = "imnm.py"

model = dict(backbone=dict(branches=dict(dynamic=None)))
