_base_ = "pld-yolo-n.py"

model = dict(scale=dict(width=0.5))
