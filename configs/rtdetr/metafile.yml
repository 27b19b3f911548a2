Collections:
- Name: RT-DETR
  README: configs/rtdetr/README.md
  Metadata:
    Task: Object Detection
  Paper:
    URL: https://arxiv.org/abs/2304.08069
Models:
- Name: rtdetr-r50
  In Collection: RT-DETR
  Config: configs/rtdetr/rtdetr-r50.py
