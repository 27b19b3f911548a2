from mmplant.models.heads.yolo import YOLOHead

__all__ = ["YOLOHead"]
