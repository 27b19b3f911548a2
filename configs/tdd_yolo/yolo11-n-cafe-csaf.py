_base_ = "yolo11-n-csaf.py"

model = dict(backbone=dict(plugin=dict(type="mmplant.CAFE")))
