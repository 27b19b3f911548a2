from mmplant.models.detectors.yolo import YOLODetector

__all__ = ["YOLODetector"]
