_base_ = "pld-yolo-l.py"

model = dict(scale=dict(width=1.5))
