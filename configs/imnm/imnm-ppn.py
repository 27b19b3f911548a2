_base_ = "imnm.py"

model = dict(backbone=dict(_delete_=True, type="mmplant.PlainStem"), neck=dict(in_channels=64))
