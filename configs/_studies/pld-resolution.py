_base_ = "pld-comparison.py"

title = "PLD-YOLO by input size"
variants = ["pld-yolo-l"]
grid = dict(img_size=[640, 768, 896])
baseline = "pld-yolo-l img_size=768"
