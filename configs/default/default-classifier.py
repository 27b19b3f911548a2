# What `mmplant train` takes for a folder of classes. README.md has the evidence for each choice.
_base_ = "../_base_/recipes/classification.py"

img_size = 224
model = dict(
    backbone=dict(
        type="mmplant.TimmBackbone",
        name="mobilenetv3_large_100.ra_in1k",
        pretrained=True,
        features_only=True,
        frozen_stages=1,
    ),
    neck=dict(type="mmplant.GlobalPool"),
    head=dict(type="mmplant.PrototypeHead", num_classes=5, in_channels=960),
)
train_cfg = dict(max_epochs="auto", val_interval="auto")
optim_wrapper = dict(optimizer=dict(lr=0.002), backbone_lr_mult=0.25)
