_base_ = "yolo11-n.py"

# From this size up, every C3k2 is nested.
model = dict(
    scale=dict(width=1.0, max_channels=512),
    backbone=dict(stages=dict(p2=dict(block=dict(nested=True)), p3=dict(block=dict(nested=True)))),
    neck=dict(block=dict(_delete_=True, type="mmplant.C3k2", depth=2, nested=True)),
)
