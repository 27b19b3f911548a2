_base_ = "../yolo11/yolo11-n.py"

# YOLOv9's sizes are not scaled from one another, so these are the real widths and depths.
_block = dict(type="mmplant.GELAN", depth=3)
_down = dict(type="mmplant.AConv")
model = dict(
    scale=dict(depth=1.0, width=1.0),
    backbone=dict(
        _delete_=True,
        type="mmplant.YOLOBackbone",
        stem=16,
        stages=dict(
            p2=dict(down=32, channels=32, block=dict(type="mmplant.GELAN")),
            p3=dict(down=64, channels=64, block=_block, downsample=_down),
            p4=dict(down=96, channels=96, block=_block, downsample=_down),
            p5=dict(down=128, channels=128, block=_block, downsample=_down),
        ),
        tail=[dict(type="mmplant.SPPF")],
    ),
    neck=dict(
        channels=[96, 64, 96, 128], down=[48, 64], block=[_block] * 4, downsample=[_down] * 2
    ),
    bbox_head=dict(depthwise=False),
)
del _block, _down
