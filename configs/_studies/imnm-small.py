title = "IMNM at a size that a CPU can train"
variants = ["imnm-resnet", "imnm"]
baseline = "imnm-resnet"
seeds = [0, 1]
train = dict(img_size=128, epochs=10)
