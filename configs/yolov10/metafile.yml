Collections:
- Name: YOLOv10
  README: configs/yolov10/README.md
  Metadata:
    Task: Object Detection
  Paper:
    URL: https://arxiv.org/abs/2405.14458
Models:
- Name: yolov10-n
  In Collection: YOLOv10
  Config: configs/yolov10/yolov10-n.py
- Name: yolov10-l
  In Collection: YOLOv10
  Config: configs/yolov10/yolov10-l.py
