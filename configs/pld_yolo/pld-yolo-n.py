_base_ = "../yolo11/yolo11-n.py"

model = dict(
    neck=dict(
        p2=dict(
            channels=128,
            block=dict(type="mmplant.C3", depth=2),
            backflow=dict(type="mmplant.C3k2", depth=2),
        ),
        context=dict(type="mmplant.LCFE"),
    ),
    bbox_head=dict(loss_bbox=dict(type="mmplant.DSORLoss")),
)
