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
    depths: dict[str | None, int] = {}
    classes: set[str] = set()
    # The fullest split goes first, since one with a single class cannot show its own depth.
    for split, folders in sorted(by_split.items(), key=lambda item: -len(item[1])):
        depths[split] = _class_depth(folders, classes)
        classes |= {parts[depths[split]] for parts in folders}
    for photo, (split, parts) in places.items():
        if parts:
            yield Entry(photo, photo, label=parts[depths[split]].strip())
    nested = [(depths[s], p) for s in by_split for p in by_split[s] if len(p) > depths[s] + 1]
    if nested:
        depth, parts = min(nested)
        tree.notes.append(f"Photos in {'/'.join(parts)} count as the class {parts[depth]}.")


def _class_depth(folders: set[tuple[str, ...]], classes: set[str]) -> int:
    """How many folders, such as an archive's top one, wrap the class folders."""
    depth = 0
    while depth + 1 < min(map(len, folders)):
        names = {parts[depth] for parts in folders}
        if len(names) > 1 or names & classes:
            break
        depth += 1
    return depth
