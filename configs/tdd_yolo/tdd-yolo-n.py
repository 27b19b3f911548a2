_base_ = "yolo11-n-msff.py"

model = dict(
    backbone=dict(plugin=dict(type="mmplant.CAFE")), neck=dict(attention=dict(type="mmplant.CSAF"))
)
