Collections:
- Name: YOLOv12
  README: configs/yolov12/README.md
  Metadata:
    Task: Object Detection
  Paper:
    URL: https://arxiv.org/abs/2502.12524
Models:
- Name: yolov12-n
  In Collection: YOLOv12
  Config: configs/yolov12/yolov12-n.py
- Name: yolov12-l
  In Collection: YOLOv12
  Config: configs/yolov12/yolov12-l.py
