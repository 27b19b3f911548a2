_base_ = "../yolo11/yolo11-n.py"

model = dict(neck=dict(attention=dict(type="mmplant.ECA")))
