_base_ = "../_base_/recipes/detection.py"

model = dict(
    type="mmplant.RTDETR",
    data_preprocessor=dict(
        type="mmplant.PhotoPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        pad_size_divisor=32,
    ),
    # The backbone of the MMDetection baselines, with the same weights.
    backbone=dict(
        type="mmdet.ResNet",
        depth=50,
        out_indices=(1, 2, 3),
        frozen_stages=1,
        norm_eval=True,
        init_cfg=dict(type="Pretrained", checkpoint="hf://timm/resnet50.tv_in1k"),
    ),
    bbox_head=dict(
        type="mmplant.RTDETRHead",
        num_classes=80,
        in_channels=[512, 1024, 2048],
        # Without it, scores start at 1 / (classes + 1), which is far too high for few classes.
        initializer_bias_prior_prob=0.01,
    ),
    # No overlap is above 1, so nothing is suppressed.
    test_cfg=dict(score_thr=0.001, nms=dict(iou_threshold=1.0), max_per_img=300),
)
optim_wrapper = dict(optimizer=dict(lr=0.0001), clip_grad=dict(max_norm=0.1))
find_unused_parameters = True  # a batch with no boxes has no denoising queries
