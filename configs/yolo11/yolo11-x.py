_base_ = "yolo11-l.py"

model = dict(scale=dict(width=1.5))
