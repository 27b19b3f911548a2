_base_ = "yolov8-n.py"

model = dict(scale=dict(depth=1.0, width=1.0, max_channels=512))
