title = "PLD-YOLO and its baselines"
variants = [
    "faster-rcnn-r50",
    "rtdetr-r50",
    "retinanet-r50",
    "yolov5-l",
    "yolov8-l",
    "yolov9-c",
    "yolov10-l",
    "yolov12-l",
    "yolo11-l",
    "pld-yolo-l",
]
baseline = "yolo11-l"
seeds = [42, 0, 1]
# The ratios apply to a dataset that has no split, or one that leaks, as Tomato-Village's does.
train = dict(img_size=768, epochs=300, batch_size=8, ratios=(7, 2, 1), background=False)
