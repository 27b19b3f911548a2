title = "TDD-YOLO and its baselines"
variants = [
    "faster-rcnn-r50",
    "cascade-rcnn-r50",
    "yolov5-n",
    "yolov6-n",
    "yolov8-n",
    "yolov9-t",
    "yolov10-n",
    "yolo11-n",
    "tdd-yolo-n",
]
baseline = "yolo11-n"
seeds = [0, 1, 2]
# The paper's epochs on Tomato-Village. On Tomato-Disease it trains for 200.
train = dict(img_size=640, epochs=500, ratios=(8, 1, 1))
