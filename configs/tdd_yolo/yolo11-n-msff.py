_base_ = "../yolo11/yolo11-n.py"

model = dict(
    neck=dict(block=dict(_delete_=True, type="mmplant.MSFF"), channels=[512, 256, 256, 512])
)
