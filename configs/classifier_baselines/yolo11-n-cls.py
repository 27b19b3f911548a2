_base_ = "../_base_/recipes/classification.py"

model = dict(
    backbone=dict(
        type="mmplant.YOLOBackbone",
        scale=dict(depth=0.5, width=0.25, max_channels=1024),
        stem=64,
        stages=dict(
            p2=dict(down=128, channels=256, block=dict(type="mmplant.C3k2", depth=2, ratio=0.25)),
            p3=dict(down=256, channels=512, block=dict(type="mmplant.C3k2", depth=2, ratio=0.25)),
            p4=dict(down=512, channels=512, block=dict(type="mmplant.C3k2", depth=2, nested=True)),
            p5=dict(
                down=1024, channels=1024, block=dict(type="mmplant.C3k2", depth=2, nested=True)
            ),
        ),
        tail=[dict(type="mmplant.C2PSA", depth=2)],
    ),
    neck=dict(type="mmplant.GlobalPool", in_channels=256, channels=1280),
    head=dict(type="mmplant.LinearHead", num_classes=5, in_channels=1280),
)
