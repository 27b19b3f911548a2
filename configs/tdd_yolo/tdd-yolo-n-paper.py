# The paper's recipe for Tomato-Village. For Tomato-Disease, add --epochs 200.
_base_ = "tdd-yolo-n.py"

data = dict(ratios=(8, 1, 1), resplit=True)
model = dict(bbox_head=dict(sum_over_batch=True))
train_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(
                type="mmplant.MosaicAffine", until=490 / 500, horizontal_flip=0.5, vertical_flip=0.2
            ),
            dict(type="mmplant.RandomHSV"),
        ]
    )
)
train_cfg = dict(max_epochs=500)
optim_wrapper = dict(
    optimizer=dict(
        _delete_=True, type="SGD", lr=0.01, momentum=0.937, nesterov=True, weight_decay=0.0005
    )
)
param_scheduler = [dict(type="mmplant.WarmupDecayLR", warmup=3 / 500, by_epoch=False)]
