_base_ = "imnm-comparison.py"

title = "IMNM's ablation"
variants = ["imnm-dcn", "imnm-ppn", "imnm-resnet", "imnm-resnet-ppn", "imnm"]
baseline = "imnm-resnet"
