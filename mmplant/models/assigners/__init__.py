from mmplant.models.assigners.task_aligned import TaskAlignedAssigner

__all__ = ["TaskAlignedAssigner"]
