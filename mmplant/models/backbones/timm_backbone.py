import logging
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from mmplant.errors import InputError
from mmplant.registry import MODELS

# The pretrained classifier is left out on purpose.
logging.getLogger("timm.models._builder").addFilter(
    lambda record: not record.getMessage().startswith("Unexpected keys")
)


@MODELS.register_module()
class TimmBackbone(nn.Module):
    """A convolutional timm model up to its pooling, without the seconds of importing MMPretrain.

    Args:
        name: timm's name for it, with the tag of its weights.
        pretrained: Fetches those weights from Hugging Face.
        features_only: Ends at the last stage, for models with layers after their pooling.
        levels: With `features_only`, how many of the last stages give a map: 3 for P3 to P5.
        frozen_stages: With `features_only`, nothing learns up to this stage's map, counting
            timm's stages from 0. That saves the gradients of the largest maps.
        min_size: The smallest side of an input that its unpadded layers leave anything of.
        cpu_float32: Stays out of a CPU's mixed precision, in which depthwise layers train slowly.
    """

    def __init__(
        self,
        name: str,
        pretrained: bool = False,
        features_only: bool = False,
        min_size: int = 0,
        cpu_float32: bool = False,
        levels: int = 1,
        frozen_stages: int = -1,
    ) -> None:
        import timm

        super().__init__()
        # This also refuses hub addresses, which timm would contact even without `pretrained`.
        if not timm.is_model(name):
            raise InputError(f"timm has no model {name}. timm.list_models() gives the names.")
        self.name, self.min_size, self.cpu_float32 = name, min_size, cpu_float32
        cut = dict(num_classes=0, global_pool="")
        stages = dict(features_only=True, out_indices=tuple(range(-levels, 0)))
        options: dict = stages if features_only else cut
        try:
            self.timm = timm.create_model(name, pretrained=pretrained, **options)
        except OSError as error:
            from mmplant.compat.checkpoints import unreachable

            raise unreachable(f"timm/{name}") from error
        self.frozen_stages = frozen_stages
        if features_only:
            info: Any = self.timm.feature_info
            self.out_channels = info.channels()
            if frozen_stages >= 0:
                self._freeze(info.module_name(frozen_stages))

    def _freeze(self, last: str) -> None:
        # Some of timm's wrappers flatten "stages.0" to "stages_0".
        names = [name.replace("_", ".") + "." for name, _ in self.timm.named_modules()]
        end = max(
            i for i, name in enumerate(names) if name.startswith(last.replace("_", ".") + ".")
        )
        for layer in list(self.timm.modules())[: end + 1]:
            for parameter in layer.parameters(recurse=False):
                parameter.requires_grad_(False)
        self.train()

    def train(self, mode: bool = True) -> "TimmBackbone":
        super().train(mode)
        for layer in self.modules() if self.frozen_stages >= 0 else ():
            if isinstance(layer, nn.BatchNorm2d | nn.SyncBatchNorm):
                layer.train(mode and layer.weight.requires_grad)
        return self

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        if self.min_size and min(x.shape[2:]) < self.min_size:
            raise InputError(f"{self.name} needs an --img-size of at least {self.min_size}.")
        with torch.autocast("cpu", enabled=False) if self.cpu_float32 else nullcontext():
            maps = self.timm(x)
        return tuple(maps) if isinstance(maps, list) else (maps,)
