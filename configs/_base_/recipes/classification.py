# The recipe that every classifier's short name shares.
_base_ = "../runtime.py"

default_scope = "mmpretrain"
img_size = 256

model = dict(
    type="mmplant.Classifier",
    data_preprocessor=dict(
        type="mmplant.PhotoPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
    ),
)

train_dataloader = dict(
    batch_size=32,
    num_workers="auto",
    dataset=dict(
        type="mmplant.PhotoDataset",
        split="train",
        pipeline=[
            dict(type="mmplant.RandomView"),
            # Mild, since a lesion's colour is much of the diagnosis.
            dict(type="mmplant.RandomHSV", hue=0.01, saturation=0.2, value=0.2),
        ],
    ),
    # type="mmplant.BalancedSampler" draws each class equally often.
    sampler=dict(type="DefaultSampler", shuffle=True),
    batch_sampler=dict(type="mmplant.TrainBatches"),
    collate_fn=dict(type="mmplant.collate"),
)
val_dataloader = dict(
    batch_size=32,
    num_workers="auto",
    dataset=dict(type="mmplant.PhotoDataset", split="val"),
    sampler=dict(type="DefaultSampler", shuffle=False, round_up=False),
    collate_fn=dict(type="mmplant.collate"),
)
val_evaluator = dict(type="mmplant.ClassificationMetric")

train_cfg = dict(type="EpochBasedTrainLoop", max_epochs=100, val_interval=1)
val_cfg = dict()
optim_wrapper = dict(
    type="mmplant.MixedPrecision",
    constructor="mmplant.DecayWeightsOnly",
    optimizer=dict(type="AdamW", lr=0.002, weight_decay=0.05),
    clip_grad=dict(max_norm=10),
)
param_scheduler = [dict(type="mmplant.WarmupDecayLR", warmup=0.05, by_epoch=False)]
default_hooks = dict(graphs=dict(type="mmplant.CudaGraphHook", method="extract_feat"))
