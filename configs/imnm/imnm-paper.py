# The paper's recipe. It names no optimiser, and balances its classes with generated images.
_base_ = "imnm.py"

data = dict(ratios=(3, 1, 1), resplit=True)
train_dataloader = dict(batch_size=32, sampler=dict(type="mmplant.BalancedSampler"))
train_cfg = dict(max_epochs=425)
optim_wrapper = dict(optimizer=dict(_delete_=True, type="Adam", lr=0.001))
param_scheduler = None
