Collections:
- Name: Default detector
  README: configs/default/README.md
  Metadata:
    Task: Object Detection
- Name: Default classifier
  README: configs/default/README.md
  Metadata:
    Task: Image Classification
Models:
- Name: default-detector
  In Collection: Default detector
  Config: configs/default/default-detector.py
- Name: default-classifier
  In Collection: Default classifier
  Config: configs/default/default-classifier.py
