_base_ = ["mmdet::_base_/models/cascade-rcnn_r50_fpn.py", "../_base_/recipes/detection.py"]

model = dict(
    data_preprocessor=dict(type="mmplant.PhotoPreprocessor"),
    backbone=dict(init_cfg=dict(checkpoint="hf://timm/resnet50.tv_in1k")),
    test_cfg=dict(rcnn=dict(score_thr=0.001, max_per_img=300)),
)
# A pretrained ResNet with frozen batch norm needs a gentler rate than the YOLOs.
optim_wrapper = dict(optimizer=dict(lr=0.0001))
