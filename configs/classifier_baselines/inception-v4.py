_base_ = "../_base_/recipes/classification.py"

model = dict(
    backbone=dict(type="mmplant.TimmBackbone", name="inception_v4.tf_in1k", min_size=75),
    neck=dict(type="mmplant.GlobalPool"),
    head=dict(type="mmplant.LinearHead", num_classes=5, in_channels=1536),
)
