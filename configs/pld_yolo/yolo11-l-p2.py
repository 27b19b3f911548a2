_base_ = "pld-yolo-l.py"

model = dict(neck=dict(context=None), bbox_head=dict(loss_bbox=dict(type="mmplant.CIoULoss")))
