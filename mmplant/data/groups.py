"""Group photos that must stay in one split: copies, and the photos of one plant, plot or day."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path

from mmplant.data import cache
from mmplant.data.copies import similar_pairs
from mmplant.data.dataset import Photo, counted
from mmplant.data.files import relative
from mmplant.data.names import parse_folder, parts_of, plain
from mmplant.data.tables import read_rows
from mmplant.errors import InputError

Links = list[tuple[int, int]]
_ROBOFLOW = re.compile(r"(.+?)(?:_(?:jpe?g|png|webp|tiff?|bmp|heic))?\.rf\.[0-9a-z]+", re.I)
_AUGMENTED = re.compile(r"(.+)[_-]aug[_-]?\d{1,3}", re.I)  # not `aug_2021`


def group_photos(root: Path, photos: Sequence[Photo], group_by: str | None = None) -> None:
    """Set each photo's `group` and `scene`."""
    names = [relative(photo.path, root) for photo in photos]
    copies, alike = content_links(photos)
    copies += name_links(names)
    if group_by:
        copies += _same_key(_rule_keys(group_by, names))
    groups, scenes = components(len(photos), copies), components(len(photos), copies + alike)
    for photo, group, scene in zip(photos, groups, scenes, strict=True):
        photo.group, photo.scene = group, scene


def content_links(photos: Sequence[Photo]) -> tuple[Links, Links]:
    """Links between copies, and between near-identical shots."""
    digests = [photo.digest for photo in photos]
    key = "".join(digests)
    found = cache.load("copies", key)
    if found is None:
        pairs, is_copy = similar_pairs(photos)
        found = pairs[is_copy].tolist(), pairs[~is_copy].tolist()
        cache.store("copies", key, found)
    return [*found[0], *_same_key(digests)], list(found[1])


def name_links(names: Sequence[str]) -> Links:
    """Link `NAME_augN` and `NAME_jpg.rf.HASH` to each other and to NAME.

    A shared name alone means nothing: where several photos are called NAME, a copy belongs to the
    one in its own folder.
    """
    families: defaultdict[Hashable, list[tuple[int, str, bool]]] = defaultdict(list)
    for index, name in enumerate(names):
        folder, stem, _ = parts_of(name)
        source = stem
        while match := _ROBOFLOW.fullmatch(source) or _AUGMENTED.fullmatch(source):
            source = match[1]
        families[parse_folder(folder)[1], source].append((index, folder, source == stem))
    links: Links = []
    for family in families.values():
        originals = [(folder, index) for index, folder, original in family if original]
        by_folder = dict(originals)
        shared = originals[0][1] if len(originals) == 1 else None
        for index, folder, original in family:
            if not original:
                shared = index if shared is None and folder not in by_folder else shared
                links.append((index, by_folder.get(folder, shared or 0)))
    return links


def components(count: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """For each index, the lowest index that it is linked to, directly or not."""
    parent = list(range(count))

    def find(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    for a, b in links:
        a, b = find(a), find(b)
        parent[max(a, b)] = min(a, b)
    return [find(index) for index in range(count)]


def _same_key(keys: Iterable[Hashable]) -> Links:
    first: dict[Hashable, int] = {}
    return [(i, first[key]) for i, key in enumerate(keys) if first.setdefault(key, i) != i]


def _rule_keys(rule: str, names: Sequence[str]) -> Sequence[Hashable]:
    names = [plain(name) for name in names]
    keys: Sequence[Hashable]
    if level := re.fullmatch(
        r"folder(?::([1-9]\d*))?", f"folder:{rule}" if rule.isdigit() else rule
    ):
        folders = [parse_folder(parts_of(name)[0])[1] for name in names]
        depth = int(level[1] or 0)
        keys = [parts[depth - 1] if parts and len(parts) >= depth else None for parts in folders]
        remedy = "Levels count from the dataset's folder, without split folders and `images`."
    elif rule.lower().endswith((".csv", ".tsv")):
        keys, remedy = _table_keys(Path(rule).expanduser(), names), "Add a row for each photo."
    else:
        try:
            pattern = re.compile(plain(rule))
        except re.error as error:
            raise InputError(f"--group-by {rule} is not a regular expression: {error}.") from error
        matches = [pattern.search(name.rpartition("/")[2]) for name in names]
        keys = [match and (match.groups() or match[0] or None) for match in matches]
        remedy = "Give `folder`, `folder:N`, a CSV file, or a pattern that every file name matches."
    if missed := [name for name, key in zip(names, keys, strict=True) if key is None]:
        raise InputError(
            f"--group-by {rule} gives no group for {counted(len(missed), 'photo')}, "
            f"such as {missed[0]}. {remedy}"
        )
    return keys


def _table_keys(file: Path, names: Sequence[str]) -> list[str | None]:
    """Groups from rows of (photo, group). A photo is any tail of its path, or its stem."""
    table: dict[str, str] = {}
    for line, row in read_rows(file, lambda row: len([cell for cell in row if cell]) > 1):
        if len(row) > 1 and row[0] and row[1]:
            photo = plain(row[0]).replace("\\", "/").removeprefix("./")
            if table.setdefault(photo, row[1].casefold()) != row[1].casefold():
                raise InputError(
                    f"{file}, line {line}: {photo} is in two groups. Add its folder to the name."
                )
    keys = []
    for name in names:
        parts = name.split("/")
        tails = [*("/".join(parts[i:]) for i in range(len(parts))), parts_of(name)[1]]
        keys.append(next((table[tail] for tail in tails if tail in table), None))
    return keys
