title = "IMNM and its baselines"
variants = ["inception-v4", "shufflenet-v2", "efficientnet-b7", "imnm"]
baseline = "efficientnet-b7"  # the paper's strongest
seeds = [0, 1, 2]
train = dict(img_size=256, epochs=425, batch_size=32, ratios=(3, 1, 1))
