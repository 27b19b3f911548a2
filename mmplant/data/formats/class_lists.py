"""Files that give class ids their names: `data.yaml`, `classes.txt`, `obj.names` and the like."""

import re
from pathlib import Path
from typing import Any

from mmplant.data.files import FileError, read_text
from mmplant.data.formats.tree import Tree
from mmplant.data.names import parts_of, plain
from mmplant.data.tables import read_yaml

_LIST_STEM = re.compile(r"(.*[_ -])?(class(es)?|labels|names|label[_ -]?(map|list))", re.I)
_NUMBERED = re.compile(r"(\d+)\s*[:=\t]\s*(.+?),?")


def is_class_list(file: str) -> bool:
    _, stem, suffix = parts_of(file)
    return suffix in (".names", ".labels") or bool(_LIST_STEM.fullmatch(stem))


class ClassLists:
    """The list that applies to each folder: its own, or else the nearest above it."""

    def __init__(self, tree: Tree, config: str | None) -> None:
        self._tree = tree
        files = [f for suffix in (".names", ".labels", ".txt") for f in tree.files[suffix]]
        files = [file for file in files if is_class_list(file) and not tree.twins(file)]
        files.sort(key=lambda file: (-file.count("/"), "class" in file.lower()))
        self._files = {parts_of(file)[0]: file for file in files}
        # The user may have named one split's folder.
        above = [f for f in ("../data.yaml", "../classes.txt") if (tree.root / f).is_file()]
        self._default = config or next(iter(files[::-1] + above), None)
        self._config = config
        self._by_folder: dict[str, dict[int, str]] = {}
        self._by_file: dict[str, dict[int, str]] = {}

    def __bool__(self) -> bool:
        return self._default is not None

    def names(self, folder: str) -> dict[int, str]:
        if folder not in self._by_folder:
            above = folder
            while above and above not in self._files:
                above = above.rpartition("/")[0]
            file = self._config or self._files.get(above, self._default)
            if file and file not in self._by_file:
                self._by_file[file] = _read_names(self._tree.root / file)
                self._tree.declared.append(list(self._by_file[file].values()))
            self._by_folder[folder] = self._by_file[file] if file else {}
        return self._by_folder[folder]

    def resolve(self, name: str, file: str) -> str:
        """The name behind an id such as `3.0` that stands where a name should."""
        if not name[:1].isdigit() or not re.fullmatch(r"\d+(\.0*)?", name):
            return name
        names = self.names(parts_of(file)[0])
        return name if name in names.values() else names.get(int(float(name)), name)


def _read_names(file: Path) -> dict[int, str]:
    names: Any
    if file.suffix.lower() in (".yaml", ".yml"):
        config = read_yaml(file)
        names = config.get("names") if isinstance(config, dict) else None
    else:
        lines = [line.strip() for line in read_text(file).rstrip().splitlines()]
        numbered = [_NUMBERED.fullmatch(line) for line in lines if line]
        if all(numbered):
            names = {match[1]: match[2].strip("'\"") for match in numbered if match}
        elif "" in lines:
            line = lines.index("") + 1
            raise FileError(file, f"line {line} is blank, so the ids after it are unclear")
        else:
            names = [line.strip('"') for line in lines]
    if not names:
        raise FileError(file, "it names no classes")
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        key.isdecimal() and isinstance(name, str) and name.strip() for key, name in names.items()
    ):
        raise FileError(file, "`names` must be a list of class names, or a map from id to name")
    return {int(key): plain(names[key].strip()) for key in sorted(names, key=int)}
