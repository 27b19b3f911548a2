_base_ = "pld-yolo-l.py"

model = dict(neck=dict(p2=None), bbox_head=dict(loss_bbox=dict(type="mmplant.CIoULoss")))
