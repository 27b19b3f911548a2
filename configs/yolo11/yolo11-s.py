_base_ = "yolo11-n.py"

model = dict(scale=dict(width=0.5))
