_base_ = "../yolov8/yolov8-n.py"

model = dict(
    backbone=dict(
        stem_kernel=6,
        stages=dict(
            p2=dict(block=dict(type="mmplant.C3", depth=3)),
            p3=dict(block=dict(type="mmplant.C3", depth=6)),
            p4=dict(block=dict(type="mmplant.C3", depth=9)),
            p5=dict(block=dict(type="mmplant.C3", depth=3)),
        ),
    ),
    neck=dict(reduce=[512, 256], block=dict(type="mmplant.C3", depth=3, shortcut=False)),
)
