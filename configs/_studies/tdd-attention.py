_base_ = "tdd-comparison.py"

title = "Attention in YOLO11-n's neck"
variants = ["yolo11-n", "yolo11-n-cbam", "yolo11-n-lsk", "yolo11-n-eca", "yolo11-n-csaf"]
