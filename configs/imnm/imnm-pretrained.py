# The dynamic convolution and the prototype head on a backbone that was trained on ImageNet.
_base_ = "../_base_/recipes/classification.py"

img_size = 224
model = dict(
    backbone=dict(
        type="mmplant.TimmBackbone",
        name="mobilenetv3_large_100.ra_in1k",
        pretrained=True,
        features_only=True,
        cpu_float32=True,
    ),
    neck=dict(type="mmplant.DynamicNeck", in_channels=960),
    head=dict(type="mmplant.PrototypeHead", num_classes=5, in_channels=960),
)
train_cfg = dict(max_epochs=10)
optim_wrapper = dict(optimizer=dict(lr=0.0005))
