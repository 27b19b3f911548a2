Collections:
- Name: PLD-YOLO
  README: configs/pld_yolo/README.md
  Metadata:
    Task: Object Detection
  Paper:
    URL: https://doi.org/10.3389/fpls.2026.1923215
Models:
- Name: pld-yolo-n
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/pld-yolo-n.py
- Name: pld-yolo-s
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/pld-yolo-s.py
- Name: pld-yolo-m
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/pld-yolo-m.py
- Name: pld-yolo-l
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/pld-yolo-l.py
- Name: pld-yolo-x
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/pld-yolo-x.py
- Name: yolo11-l-p2
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/yolo11-l-p2.py
- Name: yolo11-l-dsor
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/yolo11-l-dsor.py
- Name: yolo11-l-lcfe
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/yolo11-l-lcfe.py
- Name: yolo11-l-p2-dsor
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/yolo11-l-p2-dsor.py
- Name: yolo11-l-p2-lcfe
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/yolo11-l-p2-lcfe.py
- Name: yolo11-l-lcfe-dsor
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/yolo11-l-lcfe-dsor.py
- Name: pld-yolo-l-paper
  In Collection: PLD-YOLO
  Config: configs/pld_yolo/pld-yolo-l-paper.py
