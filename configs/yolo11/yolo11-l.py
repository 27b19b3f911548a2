_base_ = "yolo11-m.py"

model = dict(scale=dict(depth=1.0))
