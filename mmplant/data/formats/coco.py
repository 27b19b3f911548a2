"""COCO JSON: a file for each split, or one for all."""

import json
from collections.abc import Iterator
from typing import Any

from mmplant.data.dataset import counted
from mmplant.data.files import FileError, read_file
from mmplant.data.formats.class_lists import ClassLists
from mmplant.data.formats.tree import Box, Entry, Tree, bounds, split_of, stated_size
from mmplant.data.names import parts_of, plain, split_in_name

_KEYS = {"images", "annotations", "categories"}


def read(tree: Tree, lists: ClassLists) -> Iterator[Entry]:
    used: set[str] = set()
    tables = []
    for file in tree.files[".json"]:
        if tree.twins(file):
            continue
        data = read_file(tree.root / file)
        if not any(key in data.replace(b"\0", b"") for key in (b'"categories"', b'"file_name"')):
            continue
        document = parse_json(data, f"{tree.root}/{file}")
        del data
        if not isinstance(document, dict) or not document.keys() >= _KEYS:
            continue
        try:
            entries = _entries(tree, file, document)
        except (KeyError, TypeError, AttributeError) as error:
            fault = f"a record has no {error}" if isinstance(error, KeyError) else error
            raise FileError(tree.root / file, f"it is not valid COCO: {fault}") from error
        used.update(box.name for entry in entries for box in entry.boxes)
        tables.append(document["categories"])
        yield from entries
    tree.declared += [_real_classes(categories, used) for categories in tables]


def parse_json(data: bytes, file: str) -> Any:
    try:
        return json.loads(data)
    except UnicodeDecodeError as error:
        raise FileError(file, "it is not UTF-8 text; save it with the UTF-8 encoding") from error
    except (ValueError, RecursionError) as error:
        raise FileError(file, f"it is not valid JSON ({error})") from error


def _name(category: dict[str, Any]) -> str:
    name = "" if category["name"] is None else str(category["name"]).strip()
    if not name:
        raise KeyError("name")
    return plain(name)


def _id(value: Any) -> str:
    return str(value).removesuffix(".0")  # Tools mix 1, 1.0 and "1".


def _entries(tree: Tree, file: str, document: dict[str, Any]) -> list[Entry]:
    split = split_in_name(parts_of(file)[1]) or split_of(file)
    names = {_id(category["id"]): _name(category) for category in document["categories"]}
    entries: dict[str, Entry | None] = {}
    for image in document["images"]:
        if _id(image["id"]) in entries:
            raise FileError(tree.root / file, f"two images have the id {image['id']}")
        photo = tree.find(str(image["file_name"]), file, split)
        size = stated_size(image.get("width"), image.get("height"))
        entries[_id(image["id"])] = Entry(photo, file, size=size, split=split) if photo else None
    if len(set(names.items())) < len({(_id(c["id"]), _name(c)) for c in document["categories"]}):
        raise FileError(tree.root / file, "two categories have the same id")
    crowds = 0
    for index, annotation in enumerate(document["annotations"]):
        where = f"annotation {annotation.get('id', index)}"
        image_id, category = _id(annotation.get("image_id")), _id(annotation.get("category_id"))
        entry = entries.get(image_id)
        if image_id not in entries:
            tree.lose_box(Entry("", file), where, f"no image has the id {image_id}")
        elif entry is None:
            continue
        elif category not in names:
            tree.lose_box(entry, where, f"no category has the id {category}")
        elif annotation.get("iscrowd") in (1, "1"):
            crowds += 1
        elif corners := _corners(annotation):
            entry.boxes.append(Box(names[category], *corners, where))
        else:
            tree.lose_box(entry, where, "`bbox` is not four numbers")
    if crowds:
        tree.notes.append(f"Left out {counted(crowds, 'crowd region')} in {file}.")
    return [entry for entry in entries.values() if entry]


def _corners(annotation: dict[str, Any]) -> tuple[float, float, float, float] | None:
    try:
        if annotation.get("bbox"):
            x, y, w, h = map(float, annotation["bbox"])
            return x, y, x + w, y + h
        points = [float(value) for polygon in annotation["segmentation"] for value in polygon]
        return bounds(points[::2], points[1::2])
    except (KeyError, TypeError, ValueError):
        return None


def _real_classes(categories: list[dict[str, Any]], used: set[str]) -> list[str]:
    """Names in order of id, less the boxless parent or background that exporters add."""
    placeholders = {"background", "_background_", "__background__"}
    placeholders |= {_name(category) for category in categories if _id(category["id"]) == "0"}
    placeholders |= {
        str(c.get("supercategory")) for c in categories if c.get("supercategory") != c["name"]
    }
    ordered = sorted(categories, key=lambda category: _id(category["id"]).zfill(20))
    return [name for name in map(_name, ordered) if name in used or name not in placeholders]
