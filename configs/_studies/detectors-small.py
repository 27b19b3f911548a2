title = "The two detector papers at a size that a CPU can train"
variants = ["yolo11-n", "tdd-yolo-n", "pld-yolo-n"]
baseline = "yolo11-n"
seeds = [0, 1]
train = dict(img_size=320, epochs=30)
split = ["val", "test"]
