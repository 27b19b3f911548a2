# The paper's recipe. It names no optimiser or augmentation: those are YOLO's usual ones.
_base_ = "pld-yolo-l.py"

needs_weights = True
img_size = 768
randomness = dict(seed=42)
data = dict(ratios=(7, 2, 1), resplit=True, background=False)
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        pipeline=[
            dict(type="mmplant.MosaicAffine", until=290 / 300),
            dict(type="mmplant.RandomHSV"),
        ]
    ),
)
train_cfg = dict(max_epochs=300)
optim_wrapper = dict(optimizer=dict(lr=0.001, weight_decay=0.0005))
param_scheduler = [dict(type="mmplant.WarmupDecayLR", warmup=3 / 300, by_epoch=False)]
