# Give each crop's dataset with --data NAME=DATA. The model is trained anew on each.
_base_ = "imnm-comparison.py"

title = "IMNM on several crops"
variants = ["imnm"]
baseline = "imnm"
