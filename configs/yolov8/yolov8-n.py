_base_ = "../yolo11/yolo11-n.py"

model = dict(
    scale=dict(depth=0.33),
    backbone=dict(
        _delete_=True,
        type="mmplant.YOLOBackbone",
        stem=64,
        stages=dict(
            p2=dict(down=128, channels=128, block=dict(type="mmplant.C2f", depth=3)),
            p3=dict(down=256, channels=256, block=dict(type="mmplant.C2f", depth=6)),
            p4=dict(down=512, channels=512, block=dict(type="mmplant.C2f", depth=6)),
            p5=dict(down=1024, channels=1024, block=dict(type="mmplant.C2f", depth=3)),
        ),
        tail=[dict(type="mmplant.SPPF")],
    ),
    neck=dict(block=dict(_delete_=True, type="mmplant.C2f", depth=3, shortcut=False)),
    bbox_head=dict(depthwise=False),
)
