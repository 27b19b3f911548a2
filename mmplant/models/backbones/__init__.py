from mmplant.models.backbones.yolo import YOLOBackbone

__all__ = ["YOLOBackbone"]
