Collections:
- Name: YOLO11
  README: configs/yolo11/README.md
  Metadata:
    Task: Object Detection
Models:
- Name: yolo11-n
  In Collection: YOLO11
  Config: configs/yolo11/yolo11-n.py
- Name: yolo11-s
  In Collection: YOLO11
  Config: configs/yolo11/yolo11-s.py
- Name: yolo11-m
  In Collection: YOLO11
  Config: configs/yolo11/yolo11-m.py
- Name: yolo11-l
  In Collection: YOLO11
  Config: configs/yolo11/yolo11-l.py
- Name: yolo11-x
  In Collection: YOLO11
  Config: configs/yolo11/yolo11-x.py
