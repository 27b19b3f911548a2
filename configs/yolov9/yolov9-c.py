_base_ = "yolov9-t.py"

_block = dict(type="mmplant.GELAN", depth=1)
_down = dict(type="mmplant.ADown")
model = dict(
    backbone=dict(
        stem=64,
        stages=dict(
            p2=dict(down=128, channels=256, block=dict(_block, ratio=0.25)),
            p3=dict(down=256, channels=512, block=dict(_block, ratio=0.25), downsample=_down),
            p4=dict(down=512, channels=512, block=_block, downsample=_down),
            p5=dict(down=512, channels=512, block=_block, downsample=_down),
        ),
    ),
    neck=dict(
        channels=[512, 256, 512, 512], down=[256, 512], block=[_block] * 4, downsample=[_down] * 2
    ),
)
del _block, _down
