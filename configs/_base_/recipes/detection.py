# The recipe that every detector's short name shares.
_base_ = "../runtime.py"

default_scope = "mmdet"
img_size = 640

train_dataloader = dict(
    batch_size=16,
    num_workers="auto",
    dataset=dict(
        type="mmplant.PhotoDataset",
        split="train",
        pipeline=[dict(type="mmplant.MosaicAffine"), dict(type="mmplant.RandomHSV")],
    ),
    sampler=dict(type="DefaultSampler", shuffle=True),
    batch_sampler=dict(type="mmplant.TrainBatches"),
    collate_fn=dict(type="mmplant.collate"),
)
val_dataloader = dict(
    batch_size=16,
    num_workers="auto",
    dataset=dict(type="mmplant.PhotoDataset", split="val"),
    sampler=dict(type="DefaultSampler", shuffle=False, round_up=False),
    batch_sampler=dict(type="mmplant.TestBatches"),
    collate_fn=dict(type="mmplant.collate"),
)
val_evaluator = dict(type="mmplant.DetectionMetric")

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=100, val_interval=1)
val_cfg = dict()
optim_wrapper = dict(
    type="mmplant.MixedPrecision",
    constructor="mmplant.DecayWeightsOnly",
    optimizer=dict(type="AdamW", lr=0.002, weight_decay=0.05),
    clip_grad=dict(max_norm=10),
)
param_scheduler = [dict(type="mmplant.WarmupDecayLR", warmup=0.05, by_epoch=False)]
