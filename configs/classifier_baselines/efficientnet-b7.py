_base_ = "../_base_/recipes/classification.py"

model = dict(
    backbone=dict(type="mmplant.TimmBackbone", name="tf_efficientnet_b7.ra_in1k"),
    neck=dict(type="mmplant.GlobalPool"),
    head=dict(type="mmplant.LinearHead", num_classes=5, in_channels=2560),
)
