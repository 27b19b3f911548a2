"""What a checkpoint or an export says about itself."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mmplant.errors import InputError
from mmplant.ops.resize import Sizing

FORMAT_VERSION = 1
_REGISTERED_NAME = re.compile(r"(mm(plant|det|pretrain|cv|engine)\.)?\w+")


def nested_dicts(value: Any) -> Iterator[Any]:
    """Every dict in a config, outermost first. Each may be changed as it is yielded."""
    if isinstance(value, Mapping):
        yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from nested_dicts(item)


@dataclass(frozen=True)
class ModelCard:
    """All that is needed to rebuild a model and feed it.

    Attributes:
        name: The config's name.
        model: The `model` of the config, as plain data.
        scope: The registry scope of its unprefixed types.
        imports: The config's `custom_imports`.
        trained: The digests of the files that it learned from, which are never scored.
    """

    name: str
    task: str
    classes: list[str]
    img_size: int
    model: dict
    scope: str
    imports: list[str] = field(default_factory=list)
    trained: list[str] = field(default_factory=list, repr=False)

    @property
    def sizing(self) -> Sizing:
        return Sizing.for_task(self.task, self.img_size)

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def from_dict(cls, stored: Mapping, source: Path) -> "ModelCard":
        fields = dict(stored)
        if fields.pop("format_version") > FORMAT_VERSION:
            raise InputError(f"{source} was written by a newer mmplant. Upgrade mmplant.")
        # MMEngine would import and call any dotted `type`, which a model file must not ask for.
        for cfg in nested_dicts(fields["model"]):
            if not _REGISTERED_NAME.fullmatch(str(cfg.get("type", "none"))):
                raise InputError(f"{source} names {cfg['type']}, which is not a registered module.")
        return cls(**fields)
