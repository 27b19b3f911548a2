_base_ = "../_base_/recipes/classification.py"

model = dict(
    backbone=dict(type="mmpretrain.ShuffleNetV2", widen_factor=1.0),
    neck=dict(type="mmplant.GlobalPool"),
    head=dict(type="mmplant.LinearHead", num_classes=5, in_channels=1024),
)
