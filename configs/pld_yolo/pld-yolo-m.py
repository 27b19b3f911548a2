_base_ = "pld-yolo-l.py"

model = dict(scale=dict(depth=0.5))
