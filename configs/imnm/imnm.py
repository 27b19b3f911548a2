_base_ = "../_base_/recipes/classification.py"

model = dict(
    backbone=dict(
        type="mmplant.FusedBranches",
        branches=dict(
            resnet=dict(type="mmplant.ImprovedResNet"),
            dynamic=dict(type="mmplant.DynamicBranch", experts=3),
        ),
    ),
    neck=dict(type="mmplant.PPNNeck"),
    head=dict(type="mmplant.PrototypeHead", num_classes=5, in_channels=256),
)
