"""Classification: a folder for each class."""

from collections import defaultdict
from collections.abc import Iterator

from mmplant.data.formats.class_lists import ClassLists
from mmplant.data.formats.tree import Entry, Tree
from mmplant.data.names import parse_folder, parts_of


def read(tree: Tree, lists: ClassLists) -> Iterator[Entry]:
    places = {photo: parse_folder(parts_of(photo)[0]) for photo in tree.photos}
    by_split = defaultdict(set)
    for split, parts in places.values():
        if parts:
            by_split[split].add(parts)
    depths = {split: _class_depth(folders) for split, folders in by_split.items()}
    for photo, (split, parts) in places.items():
        if parts:
            yield Entry(photo, photo, label=parts[depths[split]].strip())
    nested = [(depths[s], p) for s in by_split for p in by_split[s] if len(p) > depths[s] + 1]
    if nested:
        depth, parts = min(nested)
        tree.notes.append(f"Photos in {'/'.join(parts)} count as the class {parts[depth]}.")


def _class_depth(folders: set[tuple[str, ...]]) -> int:
    """How many folders, such as an archive's top one, wrap the class folders."""
    depth = 0
    while len({parts[depth] for parts in folders}) == 1 and min(map(len, folders)) > depth + 1:
        depth += 1
    return depth
