_base_ = "imnm.py"

model = dict(
    backbone=dict(branches=dict(dynamic=None)),
    neck=dict(type="mmplant.GlobalPool"),
    head=dict(type="mmplant.LinearHead"),
)
