_base_ = "yolo11-n-msff.py"

model = dict(neck=dict(attention=dict(type="mmplant.CSAF")))
