Collections:
- Name: YOLOv6
  README: configs/yolov6/README.md
  Metadata:
    Task: Object Detection
  Paper:
    URL: https://arxiv.org/abs/2209.02976
Models:
- Name: yolov6-n
  In Collection: YOLOv6
  Config: configs/yolov6/yolov6-n.py
