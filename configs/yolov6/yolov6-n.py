_base_ = "../yolov8/yolov8-n.py"

model = dict(
    relu=True,
    backbone=dict(
        stages=dict(
            p2=dict(block=dict(type="mmplant.ConvStack", depth=6)),
            p3=dict(block=dict(type="mmplant.ConvStack", depth=12)),
            p4=dict(block=dict(type="mmplant.ConvStack", depth=18)),
            p5=dict(block=dict(type="mmplant.ConvStack", depth=6)),
        )
    ),
    neck=dict(
        reduce=[256, 128],
        channels=[256, 128, 256, 512],
        down=[128, 256],
        upsample=dict(type="mmplant.LearnedUpsample"),
        block=dict(_delete_=True, type="mmplant.ConvStack", depth=12),
    ),
)
