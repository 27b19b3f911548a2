Collections:
- Name: YOLOv8
  README: configs/yolov8/README.md
  Metadata:
    Task: Object Detection
Models:
- Name: yolov8-n
  In Collection: YOLOv8
  Config: configs/yolov8/yolov8-n.py
- Name: yolov8-l
  In Collection: YOLOv8
  Config: configs/yolov8/yolov8-l.py
