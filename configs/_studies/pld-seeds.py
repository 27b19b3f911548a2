_base_ = "pld-comparison.py"

title = "PLD-YOLO over seeds"
variants = ["pld-yolo-l"]
baseline = "pld-yolo-l"
seeds = [0, 1, 42, 1024, 3407]
