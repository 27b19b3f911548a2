"""YOLO text: a file for each photo, with rows of `class x y w h` or `class x1 y1 x2 y2 ...`."""

from collections.abc import Iterator

from mmplant.data.files import read_text
from mmplant.data.formats.class_lists import ClassLists, is_class_list
from mmplant.data.formats.tree import Box, Entry, Tree, bounds
from mmplant.data.names import is_role, parts_of, split_alias
from mmplant.data.tables import number


def read(tree: Tree, lists: ClassLists) -> Iterator[Entry]:
    files = tree.files[".txt"]
    label_folders = {parts_of(file)[0] for file in files if tree.twins(file)}
    for file in files:
        if parts_of(file)[0] in label_folders:
            lists.names(parts_of(file)[0])  # A fault in a list is not one photo's fault.

    def read_labels(file: str) -> Entry | None:
        folder, stem, _ = parts_of(file)
        paired = bool(tree.twins(file))
        if not paired and (is_class_list(file) or split_alias(stem)):
            return None
        lines = read_text(f"{tree.root}/{file}").splitlines()
        if not paired and not _looks_like_labels(lines, folder):
            return None
        entry, names = Entry("", file, fractions=True), lists.names(folder)
        for line, text in enumerate(lines, 1):
            try:
                if box := parse_row(text, names, line):
                    entry.boxes.append(box)
            except ValueError as error:
                tree.lose_box(entry, line, str(error))
        return entry

    return tree.sidecars(files, read_labels)


def parse_row(text: str, names: dict[int, str], line: int) -> Box | None:
    """None for a blank row. Without `names`, a class is named by its id."""
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        words = text.partition("#")[0].replace(";", " ").replace('"', " ").split()
        words = words if len(words) > 1 else "".join(words).split(",")
        values = [number(word.strip(","), thousands="") for word in words if word.strip(",")]
    if not values:
        return None
    label, *points = values
    if len(points) == 4:
        x, y, w, h = points
        corners = x - w / 2, y - h / 2, x + w / 2, y + h / 2
    elif len(points) >= 6 and len(points) % 2 == 0:
        corners = bounds(points[::2], points[1::2])
    else:
        raise ValueError(f"the row has {len(values)} values; write `class x y w h` or a polygon")
    if not label.is_integer() or label < 0:
        raise ValueError(f"the class id {label:g} is not a whole number from 0")
    if names and label not in names:
        raise ValueError(f"the class id {label:g} has no name; the last one named is {max(names)}")
    if max(points) > 2:
        raise ValueError("the row is in pixels; YOLO wants fractions of the photo's size")
    return Box(names[int(label)] if names else str(int(label)), *corners, line)


def _looks_like_labels(lines: list[str], folder: str) -> bool:
    """Tells a label file that has lost its photo from a README."""
    if not any(map(str.strip, lines)):
        return any(map(is_role, folder.split("/")))
    try:
        return bool(parse_row(lines[0], {}, 1))
    except ValueError:
        return False
