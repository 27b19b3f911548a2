_base_ = "tdd-comparison.py"

title = "TDD-YOLO's ablation"
variants = [
    "yolo11-n",
    "yolo11-n-msff",
    "yolo11-n-csaf",
    "yolo11-n-cafe",
    "yolo11-n-csaf-msff",
    "yolo11-n-cafe-msff",
    "yolo11-n-cafe-csaf",
    "tdd-yolo-n",
]
