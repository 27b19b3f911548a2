_base_ = "../yolo11/yolo11-n.py"

model = dict(backbone=dict(plugin=dict(type="mmplant.CAFE")))
