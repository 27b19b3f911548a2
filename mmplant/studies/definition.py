"""Reads a study's config."""

import itertools
import os
import re
from collections import Counter
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from mmengine import Config

from mmplant.data.splits import DataOptions
from mmplant.engine.runs import BEST
from mmplant.errors import InputError
from mmplant.paths import CONFIGS

STUDIES = CONFIGS / "_studies"
# What variants may differ in. They all share one split, so the data's options are not among these.
VARIANT_OPTIONS = ("epochs", "img_size", "batch_size", "weights", "patience", "amp", "cfg_options")
DATA_OPTIONS = tuple(option.name for option in fields(DataOptions) if option.name != "fold")
_KINDS: dict[str, Any] = dict(
    title=str,
    variants=list | tuple,
    baseline=str,
    grid=dict,
    seeds=list | tuple,
    train=dict,
    split=list | tuple | str,
    external=dict,
    notes=list | tuple,
)
_OPTION_KINDS: dict[str, Any] = dict(
    name=str, config=str, weights=str, amp=bool, cfg_options=dict, split=list | tuple | str
) | dict.fromkeys(("epochs", "img_size", "batch_size", "patience", "folds", "split_seed"), int)


@dataclass
class Study:
    """The settings of a study's file, which docs/studies.md describes.

    Attributes:
        variants: Each has a `config`, and may have a `name` and any of `VARIANT_OPTIONS`.
    """

    file: Path
    variants: list[dict[str, Any]]
    title: str = ""
    baseline: str | None = None
    grid: dict[str, list] = field(default_factory=dict)
    seeds: list[int] = field(default_factory=lambda: [0, 1, 2])
    train: dict[str, Any] = field(default_factory=dict)
    split: list[str] | str | None = None
    external: dict[str, dict] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def locate(self, value: Any) -> Any:
        """The file or run folder of this name beside the study's file, or else `value` itself."""
        if isinstance(value, str):
            beside = self.file.parent / value
            if os.path.isfile(beside) or os.path.isfile(beside / BEST):  # noqa: PTH113
                return str(beside)
        return value

    def values_of(self, option: str) -> list:
        """Those that the grid or single variants give it."""
        own = [variant[option] for variant in self.variants if option in variant]
        return [*self.grid.get(option, ()), *own]

    def change(self, option: str, new: dict) -> None:
        """Replaces each of `values_of(option)`."""
        if option in self.grid:
            self.grid[option] = [new[value] for value in self.grid[option]]
        for variant in self.variants:
            if option in variant:
                variant[option] = new.get(variant[option])

    def rows(self) -> dict[str, dict[str, Any]]:
        """Each variant at each point of the grid, by name: its `config` and its options."""
        shared = {key: x for key, x in self.train.items() if key in VARIANT_OPTIONS}
        rows = []
        for variant, *point in itertools.product(self.variants, *self.grid.values()):
            row = {**shared, **variant}
            row["cfg_options"] = shared.get("cfg_options", {}) | variant.get("cfg_options", {})
            name = row.pop("name", Path(row["config"]).name.removesuffix(".py"))
            for key, value in zip(self.grid, point, strict=True):
                (row if key in VARIANT_OPTIONS else row["cfg_options"])[key] = value
                name += f" {key.rpartition('.')[2]}={value}"
            for key, value in row["cfg_options"].items():
                if isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?[eE][-+]?\d+", value):
                    row["cfg_options"][key] = float(value)  # YAML takes 1e-4 for text
            for key in row.keys() & {"config", "weights"}:
                row[key] = self.locate(row[key])
            rows.append((name, row))
        for name, count in Counter(name for name, _ in rows).items():
            if count > 1 or not name.isprintable():
                raise InputError(f"{self.file}: give {name!r} a one-line `name` of its own.")
        return dict(rows)


def shipped_studies() -> dict[str, Path]:
    return {file.stem: file for file in sorted(STUDIES.glob("*.py"))}


def read_study(study: str | os.PathLike) -> Study:
    """From a file or the name of a shipped study."""
    file, shipped = Path(study).expanduser(), shipped_studies()
    if not file.is_file():
        if str(study) not in shipped:
            raise InputError(f"{study} is neither a file nor one of: {', '.join(shipped)}.")
        file = shipped[str(study)]
    try:
        settings = Config.fromfile(file).to_dict()
    except Exception as error:  # it is the user's Python or YAML
        raise InputError(f"The study {file} cannot be loaded: {error}") from error
    settings = {key: x for key, x in settings.items() if not str(key).startswith("_")}
    if not settings.get("variants"):
        raise InputError(f"{file} lists no `variants`, such as ['yolo11-n', 'tdd-yolo-n'].")
    _check(file, "a study", settings, tuple(_KINDS), _KINDS)
    variants = [dict(config=x) if isinstance(x, str) else x for x in settings.pop("variants")]
    result = Study(file.absolute(), variants, **{"title": file.stem, **settings})
    for variant in variants:
        _check(file, "a variant", variant, ("name", "config", *VARIANT_OPTIONS))
        if "config" not in variant:
            raise InputError(f"{file}: the variant {variant} names no `config`.")
    _check(file, "`train`", result.train, (*VARIANT_OPTIONS, *DATA_OPTIONS))
    for options in result.external.values():
        _check(file, "an external dataset", options, ("split", "class_map"))
    for key, values in result.grid.items():
        if not (values and isinstance(values, list | tuple)):
            raise InputError(f"{file}: in `grid`, {key} needs a list of values.")
        if key in ("seed", "seeds", *DATA_OPTIONS):
            raise InputError(f"{file}: all variants share {key}, so it cannot be in `grid`.")
        for value in values if key in VARIANT_OPTIONS else ():
            _check(file, "`grid`", {key: value}, VARIANT_OPTIONS)
    return result


def _check(
    file: Path, what: str, given: Any, known: tuple[str, ...], kinds: dict = _OPTION_KINDS
) -> None:
    if not isinstance(given, dict):
        raise InputError(f"{file}: {what} is {given!r}, but must be a dict.")
    for key, value in given.items():
        if key not in known:
            raise InputError(f"{file}: {key} is no setting of {what}. Use {', '.join(known)}.")
        if not isinstance(value, kind := kinds.get(key, object)):
            wanted = getattr(kind, "__name__", "list")
            raise InputError(f"{file}: {key} is {value!r}, but must be of type {wanted}.")
