"""Box CSV: a row for each box, with columns found by name."""

import re
from collections.abc import Iterator

from mmplant.data.files import read_file
from mmplant.data.formats.class_lists import ClassLists
from mmplant.data.formats.tree import Box, Entry, Tree, split_of, stated_size
from mmplant.data.names import parts_of, plain, split_alias, split_in_name
from mmplant.data.photos import PHOTO_SUFFIXES
from mmplant.data.tables import find_delimiter, number, read_rows

_COLUMNS = {
    "photo": "filename file imagepath imagename image photo filepath path imageid",
    "class": "classname labelname class label category name classid",
    "x1": "xmin x1 left bboxx",
    "y1": "ymin y1 top bboxy",
    "x2": "xmax x2 right",
    "y2": "ymax y2 bottom",
    "w": "bboxwidth boxwidth bboxw",
    "h": "bboxheight boxheight bboxh",
    "width": "imagewidth width",
    "height": "imageheight height",
    "split": "split set subset",
}
_HEADERLESS = {"photo": 0, "x1": 1, "y1": 2, "x2": 3, "y2": 4, "class": 5}


def read(tree: Tree, lists: ClassLists) -> Iterator[Entry]:
    for file in tree.files[".csv"] + tree.files[".tsv"]:
        # Whatever its encoding, another kind of table is passed over and a box table is not.
        start = read_file(tree.root / file)[:100_000].replace(b"\0", b"").decode("ascii", "ignore")
        if find_delimiter(start, _starts_table):
            yield from _entries(tree, lists, file)


def _header(row: list[str]) -> dict[str, int] | None:
    words = [re.sub(r"\(.*\)|[^a-z0-9]", "", cell.lower()) for cell in row]
    columns = {}
    for key, aliases in _COLUMNS.items():
        if found := [words.index(alias) for alias in aliases.split() if alias in words]:
            columns[key] = found[0]
    extent = {"x2", "y2"} <= columns.keys() or {"w", "h"} <= columns.keys()
    return columns if extent and {"photo", "class", "x1", "y1"} <= columns.keys() else None


def _starts_table(row: list[str]) -> bool:
    if len(row) == 6 and row[0].lower().endswith(PHOTO_SUFFIXES) and row[5][:1].isalpha():
        return all(re.fullmatch(r"-?[\d.,]+", cell) for cell in row[1:5])
    return _header(row) is not None


def _entries(tree: Tree, lists: ClassLists, file: str) -> list[Entry]:
    rows = read_rows(tree.root / file, _starts_table)
    header = _header(rows[0][1])
    columns = header or _HEADERLESS
    keys = ("x1", "y1", "x2", "y2") if {"x2", "y2"} <= columns.keys() else ("x1", "y1", "w", "h")
    length = len(rows[0][1])
    records = [
        (line, any(row[length:]), {k: row[i] if i < len(row) else "" for k, i in columns.items()})
        for line, row in rows
        if not header or row != rows[0][1]
    ]
    # Where a point only ever comes before three digits, it may be a thousands separator.
    pointed = [cell for *_, record in records for key in keys if "." in (cell := record[key])]
    thousands = ",." if all(re.fullmatch(r"\d\.\d{3}", cell) for cell in pointed) else ","
    file_split = split_in_name(parts_of(file)[1]) or split_of(file)
    entries: dict[tuple[str, str | None], Entry | None] = {}
    for line, too_long, record in records:
        split = split_alias(record.get("split", "")) or file_split
        if not record["photo"]:
            tree.lose_box(Entry("", file), line, "the row names no photo")
            continue
        if (record["photo"], split) not in entries:
            photo = tree.find(record["photo"], file, split, line)
            entries[record["photo"], split] = Entry(photo, file, split=split) if photo else None
        entry = entries[record["photo"], split]
        if entry is None or not any(record[key] for key in ("class", *keys)):
            continue  # The photo is missing, or is a background.
        try:
            if too_long:
                raise ValueError("the row has more cells than the header; quote any with a comma")
            if not record["class"]:
                raise ValueError("the row has no class")
            x1, y1, x2, y2 = (number(record[key], thousands) for key in keys)
            if record.get("width") and record.get("height"):
                entry.size = stated_size(*(number(record[k], ",.") for k in ("width", "height")))
        except ValueError as error:
            tree.lose_box(entry, line, str(error))
            continue
        if "w" in keys:
            x2, y2 = x1 + x2, y1 + y2
        entry.boxes.append(Box(lists.resolve(plain(record["class"]), file), x1, y1, x2, y2, line))
    found = [entry for entry in entries.values() if entry]
    fractions = all(max(box.x2, box.y2) < 1.1 for entry in found for box in entry.boxes)
    for entry in found:
        entry.fractions = fractions
    return found
