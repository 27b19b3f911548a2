from mmplant.models.necks.pan import PANNeck

__all__ = ["PANNeck"]
