Collections:
- Name: YOLOv5
  README: configs/yolov5/README.md
  Metadata:
    Task: Object Detection
Models:
- Name: yolov5-n
  In Collection: YOLOv5
  Config: configs/yolov5/yolov5-n.py
- Name: yolov5-l
  In Collection: YOLOv5
  Config: configs/yolov5/yolov5-l.py
