_base_ = "../yolo11/yolo11-n.py"

model = dict(
    backbone=dict(
        stages=dict(
            p4=dict(block=dict(_delete_=True, type="mmplant.RELAN", depth=4, areas=4)),
            p5=dict(block=dict(_delete_=True, type="mmplant.RELAN", depth=4, areas=1)),
        ),
        tail=[],
    ),
    neck=dict(
        block=[
            dict(type="mmplant.RELAN", depth=2),
            dict(type="mmplant.RELAN", depth=2),
            dict(type="mmplant.RELAN", depth=2),
            dict(type="mmplant.C3k2", depth=2, nested=True),
        ]
    ),
)
