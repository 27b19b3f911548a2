_base_ = "pld-yolo-l.py"

model = dict(neck=dict(context=None))
