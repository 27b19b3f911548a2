_base_ = "yolov10-n.py"

model = dict(
    scale=dict(depth=1.0, width=1.0, max_channels=512),
    backbone=dict(stages=dict(p5=dict(block=dict(type="mmplant.C2fCIB")))),
    neck=dict(
        block=[
            dict(type="mmplant.C2fCIB", depth=3),
            dict(type="mmplant.C2f", depth=3, shortcut=False),
            dict(type="mmplant.C2fCIB", depth=3),
            dict(type="mmplant.C2fCIB", depth=3),
        ]
    ),
)
