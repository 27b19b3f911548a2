title = "Changes to the default detector"

_PIPELINE = "train_dataloader.dataset.pipeline"
_CHANGES = {
    "MobileNetV3-large": {"model.backbone.name": "mobilenetv3_large_100.ra_in1k"},
    "one learning rate": {"optim_wrapper.optimizer.lr": 0.002, "optim_wrapper.backbone_lr_mult": 1},
    "nothing frozen": {"model.backbone.frozen_stages": -1},
    "mosaic": {f"{_PIPELINE}.0.type": "mmplant.MosaicAffine"},
    "no repeat sampling": {f"{_PIPELINE}.0.balance": 0},
    "NMS at 0.7": {"model.test_cfg.nms.iou_threshold": 0.7},
    "SiLU": {"model.relu": False},
    "P2": {
        "model.backbone.levels": 4,
        "model.neck.p2": dict(
            channels=32,
            block=dict(type="mmplant.C3", depth=1),
            backflow=dict(type="mmplant.C3k2", depth=1),
        ),
    },
    "LCFE": {"model.neck.context": dict(type="mmplant.LCFE")},
    "DSOR-Loss": {"model.bbox_head.loss_bbox": dict(type="mmplant.DSORLoss", loss_weight=7.5)},
    "MSFF": {"model.neck.block": dict(_delete_=True, type="mmplant.MSFF")},
}
variants = [
    "default-detector",
    *(dict(config="default-detector", name=name, cfg_options=x) for name, x in _CHANGES.items()),
]
baseline = "default-detector"
split = "val"  # a design is never chosen on test photos
