"""Splits that a `data.yaml` or list files spell out."""

import os
import re
from collections import defaultdict
from pathlib import Path

from mmplant.data.dataset import Problem
from mmplant.data.files import FileError, read_file, read_text, relative, walk
from mmplant.data.formats.tree import Tree
from mmplant.data.names import parse_folder, parts_of, split_alias
from mmplant.data.tables import read_yaml
from mmplant.errors import InputError

Places = dict[str, list[str]]  # split -> folders and list files


def find_config(root: Path, files: list[str]) -> str | None:
    """The YAML file that describes the dataset, if one does."""
    found = [f for f in files if f.endswith((".yaml", ".yml", ".YAML")) and f.count("/") < 3]
    found = [f for f in found if b"names" in read_file(root / f).replace(b"\0", b"")]
    found = [f for f in found if isinstance(c := read_yaml(root / f), dict) and "names" in c]
    ranks = [(file.count("/"), parts_of(file)[1] not in ("data", "dataset")) for file in found]
    best = [file for file, rank in zip(found, ranks, strict=True) if rank == min(ranks)]
    if len(best) > 1:
        raise InputError(f"{root} holds both {best[0]} and {best[1]}. Name the one to use.")
    return best[0] if best else None


def config_places(root: Path, config: str, problems: list[Problem]) -> Places:
    file = root / config
    settings = read_yaml(file)
    if not isinstance(settings, dict) or "names" not in settings:
        raise FileError(file, "it has no `names`, the list of classes")
    if "kpt_shape" in settings:  # Its rows would pass for polygons.
        raise FileError(file, "it describes keypoints; export the labels as boxes or polygons")
    base = settings.get("path")
    base = base.replace("\\", "/") if isinstance(base, str) else ""
    places, wanted = defaultdict(list), []
    for key, value in settings.items():
        split = split_alias(key)
        for name in value if isinstance(value, list) else [value]:
            if not split or not isinstance(name, str) or name in ("", "null", "~", "None"):
                continue
            wanted.append(name)
            if place := _locate(name.replace("\\", "/"), base, file.parent):
                places[split].append(relative(place, root))
            elif split != "test":  # Exports often name a test folder that they do not have.
                problems.append(Problem(file, f"`{key}: {name}` does not exist"))
    if wanted and not places:
        raise FileError(file, f"{wanted[0]} does not exist; give paths from the file's own folder")
    return dict(places)


def _locate(name: str, base: str, here: Path) -> Path | None:
    """Where a path leads, though it may have been written for another place or machine."""
    parts = [part for part in name.split("/") if part not in ("", ".", "..")]
    tried = [here / Path(base).expanduser() / name] if base else []
    # Roboflow writes `../train/images` for a folder beside the file.
    tried += [here.joinpath(*parts), here / name, here.parent / base / name]
    split = parse_folder("/".join(parts))[0]
    tails = ["/".join(parts[start:]) for start in range(1, len(parts))]
    tried += [here / tail for tail in tails if parse_folder(tail)[0] == split]
    return next((Path(os.path.normpath(path)) for path in tried if path.exists()), None)


def outside_files(root: Path, places: Places) -> list[str]:
    """The photos and labels that a config points to beyond its own folder."""
    folders = set()
    for place in (root / place for group in places.values() for place in group):
        if place.is_dir():
            folders.add(place)
            continue
        lines = read_text(place).replace("\\", "/").splitlines()
        for name in {parts_of(line.strip())[0] for line in lines if line.strip()}:
            if folder := _locate(name, "", place.parent):
                folders.add(folder)
    names = {relative(Path(os.path.normpath(folder)), root) for folder in folders}
    names = {name for name in names if name.startswith("..")}
    names |= {re.sub(r"(.*)\bimages\b", r"\1labels", name) for name in names}
    return [f"{n}/{file}" for n in sorted(names) if (root / n).is_dir() for file in walk(root / n)]


def list_files(tree: Tree) -> Places:
    """`train.txt` and its fellows, as Darknet and VOC's `ImageSets/Main` have them."""
    found: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    for file in tree.files[".txt"]:  # Sorted, so `train.txt` comes before `trainval.txt`.
        folder, stem, _ = parts_of(file)
        if (split := split_alias(stem)) and not tree.twins(file):
            found[folder].setdefault(split, [file])
    folders = [folder for folder in found if not folder.endswith(("/Segmentation", "/Layout"))]
    return found[min(folders, key=len)] if folders else {}


def members(tree: Tree, places: Places) -> dict[str, list[str]]:
    """The splits of each photo. A photo that is listed in two is in both."""
    splits: defaultdict[str, list[str]] = defaultdict(list)
    for split, group in places.items():
        photos: list[str | None] = []
        for place in group:
            if (tree.root / place).is_dir():
                prefix = "" if place == "." else f"{place}/"
                photos += [photo for photo in tree.photos if photo.startswith(prefix)]
                continue
            for line, text in enumerate(read_text(tree.root / place).splitlines(), 1):
                if name := text.strip().strip('"'):
                    photos.append(tree.find(name, place, split, line))
        for photo in dict.fromkeys(photos):
            if photo:
                splits[photo].append(split)
    return dict(splits)
