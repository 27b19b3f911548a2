# What `mmplant train` takes for a set with boxes. README.md has the evidence for each choice.
_base_ = "../_base_/recipes/detection.py"

img_size = "auto"
model = dict(
    type="mmplant.YOLODetector",
    data_preprocessor=dict(
        type="mmplant.PhotoPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        pad_size_divisor=32,
    ),
    relu=True,
    backbone=dict(
        type="mmplant.TimmBackbone",
        name="mobilenetv4_conv_small.e2400_r224_in1k",
        pretrained=True,
        features_only=True,
        levels=3,
        frozen_stages=1,
    ),
    neck=dict(
        type="mmplant.PANNeck",
        reduce=[96, 64],
        channels=[96, 64, 96, 128],
        down=[64, 96],
        block=dict(type="mmplant.C3k2", depth=1),
    ),
    bbox_head=dict(type="mmplant.YOLOHead", num_classes=80, convs=1, cls_weight=1.0),
    test_cfg=dict(score_thr=0.001, nms=dict(iou_threshold=0.5), max_per_img=300),
)
train_dataloader = dict(
    batch_size=8,
    dataset=dict(pipeline=[dict(type="mmplant.LesionCrops"), dict(type="mmplant.RandomHSV")]),
)
train_cfg = dict(max_epochs="auto", val_interval="auto")
optim_wrapper = dict(optimizer=dict(lr=0.003), backbone_lr_mult=0.2)
