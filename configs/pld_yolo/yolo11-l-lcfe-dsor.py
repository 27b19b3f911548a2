_base_ = "pld-yolo-l.py"

model = dict(neck=dict(p2=None))
