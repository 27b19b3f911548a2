_base_ = "../_base_/recipes/detection.py"

# Widths and depths are those of the full-size network; `scale` shrinks them.
model = dict(
    type="mmplant.YOLODetector",
    data_preprocessor=dict(
        type="mmplant.PhotoPreprocessor",
        mean=[0, 0, 0],
        std=[255, 255, 255],
        bgr_to_rgb=True,
        pad_size_divisor=32,
    ),
    scale=dict(depth=0.5, width=0.25, max_channels=1024),
    backbone=dict(
        type="mmplant.YOLOBackbone",
        stem=64,
        stages=dict(
            p2=dict(down=128, channels=256, block=dict(type="mmplant.C3k2", depth=2, ratio=0.25)),
            p3=dict(down=256, channels=512, block=dict(type="mmplant.C3k2", depth=2, ratio=0.25)),
            p4=dict(down=512, channels=512, block=dict(type="mmplant.C3k2", depth=2, nested=True)),
            p5=dict(
                down=1024, channels=1024, block=dict(type="mmplant.C3k2", depth=2, nested=True)
            ),
        ),
        tail=[dict(type="mmplant.SPPF"), dict(type="mmplant.C2PSA", depth=2)],
    ),
    neck=dict(
        type="mmplant.PANNeck",
        channels=[512, 256, 512, 1024],
        down=[256, 512],
        block=[
            dict(type="mmplant.C3k2", depth=2),
            dict(type="mmplant.C3k2", depth=2),
            dict(type="mmplant.C3k2", depth=2),
            dict(type="mmplant.C3k2", depth=2, nested=True),
        ],
    ),
    bbox_head=dict(
        type="mmplant.YOLOHead",
        num_classes=80,
        assigner=dict(type="mmplant.TaskAlignedAssigner", topk=10, alpha=0.5, beta=6.0),
        loss_bbox=dict(type="mmplant.CIoULoss", loss_weight=7.5),
        cls_weight=0.5,
        dfl_weight=1.5,
    ),
    test_cfg=dict(score_thr=0.001, nms=dict(iou_threshold=0.7), max_per_img=300),
)
default_hooks = dict(graphs=dict(type="mmplant.CudaGraphHook"))
