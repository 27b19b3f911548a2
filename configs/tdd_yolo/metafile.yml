Collections:
- Name: TDD-YOLO
  README: configs/tdd_yolo/README.md
  Metadata:
    Task: Object Detection
  Paper:
    URL: https://doi.org/10.1371/journal.pone.0334989
Models:
- Name: tdd-yolo-n
  In Collection: TDD-YOLO
  Config: configs/tdd_yolo/tdd-yolo-n.py
- Name: yolo11-n-cafe
  In Collection: TDD-YOLO
  Config: configs/tdd_yolo/yolo11-n-cafe.py
- Name: yolo11-n-csaf
  In Collection: TDD-YOLO
  Config: configs/tdd_yolo/yolo11-n-csaf.py
- Name: yolo11-n-msff
  In Collection: TDD-YOLO
  Config: configs/tdd_yolo/yolo11-n-msff.py
- Name: yolo11-n-cafe-csaf
  In Collection: TDD-YOLO
  Config: configs/tdd_yolo/yolo11-n-cafe-csaf.py
- Name: yolo11-n-cafe-msff
  In Collection: TDD-YOLO
  Config: configs/tdd_yolo/yolo11-n-cafe-msff.py
- Name: yolo11-n-csaf-msff
  In Collection: TDD-YOLO
  Config: configs/tdd_yolo/yolo11-n-csaf-msff.py
- Name: tdd-yolo-n-paper
  In Collection: TDD-YOLO
  Config: configs/tdd_yolo/tdd-yolo-n-paper.py
- Name: yolo11-n-cbam
  In Collection: TDD-YOLO
  Config: configs/tdd_yolo/yolo11-n-cbam.py
- Name: yolo11-n-lsk
  In Collection: TDD-YOLO
  Config: configs/tdd_yolo/yolo11-n-lsk.py
- Name: yolo11-n-eca
  In Collection: TDD-YOLO
  Config: configs/tdd_yolo/yolo11-n-eca.py
