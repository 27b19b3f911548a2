_base_ = "yolov5-n.py"

model = dict(scale=dict(depth=1.0, width=1.0))
