"""LabelMe: a JSON file of shapes for each photo. Each shape gives the box around it."""

import math
from collections.abc import Iterator
from typing import Any

from mmplant.data.files import read_file
from mmplant.data.formats.class_lists import ClassLists
from mmplant.data.formats.coco import parse_json
from mmplant.data.formats.tree import Box, Entry, Tree, bounds, stated_size
from mmplant.data.names import plain


def read(tree: Tree, lists: ClassLists) -> Iterator[Entry]:
    def read_shapes(file: str) -> Entry | None:
        path = f"{tree.root}/{file}"
        data = read_file(path)
        if not tree.twins(file) and b'"shapes"' not in data.replace(b"\0", b""):
            return None
        document = parse_json(data, path)
        if not isinstance(document, dict) or not isinstance(document.get("shapes"), list):
            return None
        size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
        entry = Entry(str(document.get("imagePath") or ""), file, size=size)
        for index, shape in enumerate(document["shapes"], 1):
            where = f"shape {index}"
            try:
                entry.boxes.append(Box(plain(shape["label"].strip()), *_corners(shape), where))
            except (KeyError, TypeError, ValueError, AttributeError):
                tree.lose_box(entry, where, "it needs a label and points that enclose an area")
        return entry

    return tree.sidecars(tree.files[".json"], read_shapes)


def _corners(shape: dict[str, Any]) -> tuple[float, float, float, float]:
    points = [(float(x), float(y)) for x, y in shape["points"]]
    if shape.get("shape_type") in ("point", "line") or not shape["label"].strip():
        raise ValueError
    if shape.get("shape_type") == "circle":
        (x, y), rim = points
        radius = math.dist((x, y), rim)
        return x - radius, y - radius, x + radius, y + radius
    return bounds([x for x, _ in points], [y for _, y in points])
