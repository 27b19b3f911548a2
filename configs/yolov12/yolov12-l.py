_base_ = "yolov12-n.py"

model = dict(
    scale=dict(depth=1.0, width=1.0, max_channels=512),
    backbone=dict(
        stages=dict(
            p2=dict(block=dict(nested=True)),
            p3=dict(block=dict(nested=True)),
            p4=dict(block=dict(residual=True, mlp_ratio=1.2)),
            p5=dict(block=dict(residual=True, mlp_ratio=1.2)),
        )
    ),
)
