"""Read any supported dataset as it lies on disk."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mmplant.data.boxes import Corners, frame_of, place
from mmplant.data.dataset import Dataset, Photo, Problem, Task, counted
from mmplant.data.files import absolute, walk
from mmplant.data.formats import box_csv, coco, folders, labelme, listings, voc, yolo
from mmplant.data.formats.class_lists import ClassLists
from mmplant.data.formats.tree import Entry, Tree, split_of
from mmplant.data.names import SPLIT_ORDER, is_role, loose
from mmplant.data.scan import Scan, scan_photos
from mmplant.errors import InputError

_READERS = {
    "yolo": yolo.read,
    "coco": coco.read,
    "voc": voc.read,
    "labelme": labelme.read,
    "csv": box_csv.read,
}
_CONFIGS, _TABLES = (".yaml", ".yml"), (".json", ".csv", ".tsv")


def dataset_root(data: Path) -> Path:
    data = Path(os.path.abspath(Path(data).expanduser()))  # noqa: PTH100
    if data.is_dir():
        return data
    if not data.exists():
        raise InputError(f"{data} does not exist. Give a dataset's folder or its data.yaml.")
    if data.suffix.lower() not in _CONFIGS + _TABLES:
        raise InputError(
            f"{data} is not a dataset. Give a folder (unpack an archive first), a data.yaml, "
            "a COCO file or a box CSV."
        )
    in_annotations = data.suffix.lower() in _TABLES and is_role(data.parent.name)
    return data.parent.parent if in_annotations else data.parent


def read_dataset(data: Path, unlabelled: str = "skip") -> Dataset:
    """The dataset as found, less its faults, which are listed in `problems`."""
    tree, config, listed = _open(Path(data).expanduser())
    by_format = _read_entries(tree, config)
    entries = [entry for found in by_format.values() for entry in found]
    classification = _task(by_format) == "classification"
    bare = [p for p in tree.photos if p not in tree.labelled and (not listed or p in listed)]
    if unlabelled == "background" and not classification:
        entries += [Entry(photo, photo) for photo in bare]
        if bare:
            tree.notes.append(f"Took {counted(len(bare), 'photo')} with no labels as background.")
    elif bare:
        hint = "" if classification else " `--unlabelled background` takes them as background."
        tree.notes.append(
            f"Left out {counted(len(bare), 'photo')} with no labels, such as {bare[0]}.{hint}"
        )
    splits = _split_entries(tree, entries, listed)
    scans = scan_photos(tree.root, [entry.photo for found in splits.values() for entry in found])
    if len(by_format) > 1:
        splits = _without_repeats(splits, next(iter(by_format.values())), scans)
    classes, ids = _number_classes(tree, (e for found in splits.values() for e in found))
    dataset = Dataset(tree.root, _task(by_format), classes, {})
    if Path(data).expanduser().is_file():
        dataset.source = os.path.relpath(Path(data).expanduser(), tree.root)
    dataset.splits = _make_photos(tree, splits, scans, ids)
    dataset.format, dataset.unlabelled = next(iter(by_format)), len(bare)
    dataset.problems, dataset.notes = list(dict.fromkeys(tree.problems)), tree.notes
    photos = list(dataset.photos())
    if not photos:
        raise InputError(_listing(f"{tree.root} has no usable photos.", tree.problems))
    dataset.too_faulty = _too_many(tree.lost_photos, len(photos)) or _too_many(
        tree.lost_boxes, sum(len(photo.labels) for photo in photos)
    )
    if dataset.problems:
        dataset.notes.append(
            f"Left out {counted(tree.lost_photos, 'photo')} and "
            f"{counted(tree.lost_boxes, 'box')} because of faults."
        )
    return dataset


def read_task(data: Path) -> Task:
    """From the labels alone: no photo is opened."""
    tree, config, _ = _open(Path(data).expanduser())
    return _task(_read_entries(tree, config))


def _task(by_format: dict[str, list[Entry]]) -> Task:
    return "classification" if "folders" in by_format else "detection"


def require_sound(dataset: Dataset) -> None:
    if dataset.too_faulty:
        raise InputError(
            _listing(f"{dataset.root} has too many faults to go on.", dataset.problems)
            + "\n`mmplant data check --json` lists them all. Mend them, or write a copy "
            "without them with `mmplant data split`."
        )


def _too_many(lost: int, kept: int) -> bool:
    return lost > kept or (lost > 10 and lost > (lost + kept) / 10)


def _listing(heading: str, problems: list[Problem]) -> str:
    more = [f"and {len(problems) - 5:,} more"] if len(problems) > 5 else []
    return "\n  ".join([heading, *map(str, problems[:5]), *more])


def _open(data: Path) -> tuple[Tree, str | None, dict[str, list[str]]]:
    """The dataset's files, its config, and each photo's splits where those are spelled out."""
    root = dataset_root(data)
    files = walk(root)
    if data.is_dir():
        config = listings.find_config(root, files)
    elif data.suffix.lower() in _CONFIGS:
        config = data.name
    else:
        tree = Tree(root, files)
        tree.files.clear()
        tree.files[data.suffix.lower()] = [Path(os.path.relpath(data, root)).as_posix()]
        return tree, None, {}
    problems: list[Problem] = []
    places = listings.config_places(root, config, problems) if config else {}
    tree = Tree(root, dict.fromkeys(files + listings.outside_files(root, places)))
    tree.problems += problems
    if not tree.photos:
        raise InputError(f"{root} holds no photos. Give the folder with both photos and labels.")
    if places:
        return tree, config, listings.members(tree, places)
    listed = listings.members(tree, listings.list_files(tree))
    if not listed:  # Those files were something else.
        tree.problems, tree.lost_photos = problems, 0
    return tree, config, listed


def _read_entries(tree: Tree, config: str | None) -> dict[str, list[Entry]]:
    """Each photo takes its labels from the first format that has it."""
    lists = ClassLists(tree, config)
    # Class ids with no names are the last resort.
    order = list(_READERS) if lists else [*list(_READERS)[1:], "yolo"]
    by_format: dict[str, list[Entry]] = {}
    for name in order:
        if len(tree.labelled) >= len(tree.photos) or (name == "yolo" and by_format):
            break
        if entries := [e for e in _READERS[name](tree, lists) if e.photo not in tree.labelled]:
            by_format[name] = entries
            tree.labelled.update(entry.photo for entry in entries)
    if "yolo" in by_format and not lists:
        tree.notes.append("No data.yaml or classes.txt names the classes, so their ids are used.")
    if not by_format and not tree.problems and (entries := list(folders.read(tree, lists))):
        by_format["folders"] = entries
        tree.labelled.update(entry.photo for entry in entries)
    if not by_format:
        heading = f"Found no usable labels in {tree.root}."
        if not tree.problems:
            heading += (
                " It needs YOLO text, COCO JSON, Pascal VOC, LabelMe, a folder for each class, or"
                " a CSV with the columns filename, class, xmin, ymin, xmax and ymax."
            )
        raise InputError(_listing(heading, tree.problems))
    return by_format


def _split_entries(
    tree: Tree, entries: list[Entry], listed: dict[str, list[str]]
) -> dict[str, list[Entry]]:
    splits: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
    for entry in entries:
        own = [entry.split or split_of(entry.photo) or "all"]
        for split in listed.get(entry.photo, ["all"]) if listed else own:
            first = splits[split].setdefault(entry.photo, entry)
            if first.file == entry.file and first is not entry:  # listed twice
                known = {box[:5] for box in first.boxes}
                first.boxes += [box for box in entry.boxes if box[:5] not in known]
    if len(splits) > 1 and "all" in splits:
        rest = splits.pop("all")
        rest = {p: e for p, e in rest.items() if not any(p in found for found in splits.values())}
        if "train" not in splits and not listed:
            splits["train"] = rest
        elif rest:
            tree.notes.append(
                f"Left out {counted(len(rest), 'photo')} in no split, such as {next(iter(rest))}."
            )
    return {s: [splits[s][p] for p in sorted(splits[s])] for s in SPLIT_ORDER if s in splits}


def _without_repeats(
    splits: dict[str, list[Entry]],
    primary: list[Entry],
    scans: dict[str, Scan | str],
) -> dict[str, list[Entry]]:
    """Count a photo once where a set is published twice over, in two formats."""
    names = {entry.photo for entry in primary}
    seen = {scans[name] for name in names if isinstance(scans.get(name), Scan)}
    return {
        split: [entry for entry in found if entry.photo in names or scans[entry.photo] not in seen]
        for split, found in splits.items()
    }


def _number_classes(tree: Tree, entries: Iterable[Entry]) -> tuple[tuple[str, ...], dict[str, int]]:
    """The classes, declared ones first, and the index of each spelling that was met."""
    used: Counter[str] = Counter()
    for entry in entries:
        used.update([entry.label] if entry.label else [box.name for box in entry.boxes])
    classes = list(dict.fromkeys(tree.declared[0])) if tree.declared else []
    ids = {name: index for index, name in enumerate(classes)}
    alike = {loose(name): index for name, index in ids.items()}
    commonest = {loose(name): name for name, _ in reversed(used.most_common())}
    others = sorted(commonest.values(), key=lambda name: name.zfill(9) if name.isdigit() else name)
    for name in (*(name for names in tree.declared for name in names), *others, *used):
        if name not in ids:
            ids[name] = alike.setdefault(loose(name), len(classes))
            if ids[name] == len(classes):
                classes.append(name)
            elif name in used:
                tree.notes.append(f"Took the class {name!r} to be {classes[ids[name]]!r}.")
    return tuple(classes), ids


def _make_photos(
    tree: Tree, splits: dict[str, list[Entry]], scans: dict[str, Scan | str], ids: dict[str, int]
) -> dict[str, list[Photo]]:
    photos = defaultdict(list)
    scaled = 0
    for split, entries in splits.items():
        for entry in entries:
            scan = scans[entry.photo]
            if isinstance(scan, str):
                tree.lose_photo(entry.photo, scan)
                continue
            try:
                frame = frame_of(entry, scan) if entry.boxes else (scan.width, scan.height, 1)
            except ValueError as error:
                tree.lose_photo(entry.file, str(error))
                continue
            scaled += not entry.fractions and max(frame[:2]) != max(scan.width, scan.height)
            corners: list[Corners] = []
            labels = [ids[entry.label]] if entry.label else []
            for box in entry.boxes:
                try:
                    corners.append(place(box, frame, scan.width, scan.height))
                    labels.append(ids[box.name])
                except ValueError as error:
                    tree.lose_box(entry, box.where, str(error))
            if entry.bad_rows and not labels:  # It shows a disease, so it is no background.
                tree.lost_photos += 1
                continue
            photo = Photo(
                absolute(tree.root, entry.photo),
                scan.width,
                scan.height,
                np.array(corners, np.float32).reshape(-1, 4),
                np.array(labels, np.int64),
                digest=scan.digest,
                fingerprint=scan.fingerprint,
            )
            photos[split].append(photo)
    if scaled:
        tree.notes.append(
            f"Scaled the boxes of {counted(scaled, 'photo')} from the size that the labels state."
        )
    return dict(photos)
