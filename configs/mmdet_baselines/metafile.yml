Collections:
- Name: MMDetection baselines
  README: configs/mmdet_baselines/README.md
  Metadata:
    Task: Object Detection
Models:
- Name: retinanet-r50
  In Collection: MMDetection baselines
  Config: configs/mmdet_baselines/retinanet-r50.py
- Name: faster-rcnn-r50
  In Collection: MMDetection baselines
  Config: configs/mmdet_baselines/faster-rcnn-r50.py
- Name: cascade-rcnn-r50
  In Collection: MMDetection baselines
  Config: configs/mmdet_baselines/cascade-rcnn-r50.py
