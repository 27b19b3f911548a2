_base_ = "pld-comparison.py"

title = "PLD-YOLO's ablation"
variants = [
    "yolo11-l",
    "yolo11-l-p2",
    "yolo11-l-lcfe",
    "yolo11-l-dsor",
    "yolo11-l-p2-lcfe",
    "yolo11-l-p2-dsor",
    "yolo11-l-lcfe-dsor",
    "pld-yolo-l",
]
