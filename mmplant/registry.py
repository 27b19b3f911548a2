"""mmplant's registries. Any OpenMMLab config reaches them as `type='mmplant.NAME'`."""

from mmengine import registry as root
from mmengine.registry import Registry


def _child(parent: Registry, *modules: str) -> Registry:
    locations = [f"mmplant.{module}" for module in modules]
    return Registry(parent.name, parent=parent, scope="mmplant", locations=locations)


MODELS = _child(root.MODELS, "models")
TASK_UTILS = _child(root.TASK_UTILS, "models")
DATASETS = _child(root.DATASETS, "datasets")
DATA_SAMPLERS = _child(root.DATA_SAMPLERS, "datasets")
TRANSFORMS = _child(root.TRANSFORMS, "datasets")
FUNCTIONS = _child(root.FUNCTIONS, "datasets")
METRICS = _child(root.METRICS, "evaluation.metrics")
HOOKS = _child(root.HOOKS, "engine.hooks")
OPTIM_WRAPPERS = _child(root.OPTIM_WRAPPERS, "engine.optim")
OPTIM_WRAPPER_CONSTRUCTORS = _child(root.OPTIM_WRAPPER_CONSTRUCTORS, "engine.optim")
PARAM_SCHEDULERS = _child(root.PARAM_SCHEDULERS, "engine.optim")
