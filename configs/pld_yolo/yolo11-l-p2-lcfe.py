_base_ = "pld-yolo-l.py"

model = dict(bbox_head=dict(loss_bbox=dict(type="mmplant.CIoULoss")))
