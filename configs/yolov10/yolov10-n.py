_base_ = "../yolov8/yolov8-n.py"

model = dict(
    backbone=dict(
        stages=dict(
            p4=dict(downsample=dict(type="mmplant.SCDown")),
            p5=dict(downsample=dict(type="mmplant.SCDown")),
        ),
        tail=[dict(type="mmplant.SPPF"), dict(type="mmplant.C2PSA")],
    ),
    neck=dict(
        block=[
            dict(type="mmplant.C2f", depth=3, shortcut=False),
            dict(type="mmplant.C2f", depth=3, shortcut=False),
            dict(type="mmplant.C2f", depth=3, shortcut=False),
            dict(type="mmplant.C2fCIB", depth=3, large_kernel=True),
        ],
        downsample=[None, dict(type="mmplant.SCDown")],
    ),
    bbox_head=dict(type="mmplant.DualYOLOHead", depthwise=True),
    # No overlap is above 1, so nothing is suppressed.
    test_cfg=dict(nms=dict(iou_threshold=1.0)),
)
