Collections:
- Name: Classifier baselines
  README: configs/classifier_baselines/README.md
  Metadata:
    Task: Image Classification
Models:
- Name: inception-v4
  In Collection: Classifier baselines
  Config: configs/classifier_baselines/inception-v4.py
- Name: efficientnet-b7
  In Collection: Classifier baselines
  Config: configs/classifier_baselines/efficientnet-b7.py
- Name: shufflenet-v2
  In Collection: Classifier baselines
  Config: configs/classifier_baselines/shufflenet-v2.py
- Name: yolo11-n-cls
  In Collection: Classifier baselines
  Config: configs/classifier_baselines/yolo11-n-cls.py
