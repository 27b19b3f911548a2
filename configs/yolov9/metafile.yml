Collections:
- Name: YOLOv9
  README: configs/yolov9/README.md
  Metadata:
    Task: Object Detection
  Paper:
    URL: https://arxiv.org/abs/2402.13616
Models:
- Name: yolov9-t
  In Collection: YOLOv9
  Config: configs/yolov9/yolov9-t.py
- Name: yolov9-c
  In Collection: YOLOv9
  Config: configs/yolov9/yolov9-c.py
