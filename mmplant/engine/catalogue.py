"""The configs that ship with mmplant, by short name."""

import difflib
from pathlib import Path
from typing import NamedTuple

import yaml

from mmplant.errors import InputError
from mmplant.paths import CONFIGS, RESOURCES

_TASKS = {"Object Detection": "detection", "Image Classification": "classification"}


class Entry(NamedTuple):
    name: str
    task: str
    config: Path


def catalogue() -> list[Entry]:
    """Every model that a folder's metafile.yml lists."""
    entries = []
    for file in sorted(CONFIGS.glob("*/metafile.yml")):
        metafile = yaml.safe_load(file.read_bytes())
        tasks = {c["Name"]: _TASKS[c["Metadata"]["Task"]] for c in metafile["Collections"]}
        entries += [
            Entry(model["Name"], tasks[model["In Collection"]], RESOURCES / model["Config"])
            for model in metafile["Models"]
        ]
    return entries


def find_config(config: str | Path) -> Path:
    """The file of a path or a short name."""
    path = Path(config).expanduser()
    if path.suffix and path.is_file():
        return path
    # mim only passes on files, so it turns a short name into the path of a marker.
    name = path.name if path.parent.name == "names" else str(config).removesuffix(".py")
    shipped = {file.stem: file for file in CONFIGS.glob("[!_]*/*.py")}
    if name in shipped:
        return shipped[name]
    close = difflib.get_close_matches(name, shipped)
    hint = f"Did you mean {' or '.join(close)}?" if close else "`mmplant models` lists the names."
    raise InputError(f"{config} is neither a config file nor a model's name. {hint}")
