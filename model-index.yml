Import:
  - configs/yolo11/metafile.yml
  - configs/pld_yolo/metafile.yml
  - configs/tdd_yolo/metafile.yml
  - configs/mmdet_baselines/metafile.yml
