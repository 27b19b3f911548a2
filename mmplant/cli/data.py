import argparse
import json
import re
import sys
from pathlib import Path
from typing import Any

_DATA_HELP = "the dataset's folder or its data.yaml"
_OPTIONS = (
    *("ratios", "resplit", "split_seed", "folds", "fold"),
    *("group_by", "keep_split", "unlabelled", "class_map"),
)
_FORMATS = ("coco", "yolo")
_SHOWN = 20


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("data", help="check, split, convert or download a dataset")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    check = commands.add_parser("check", help="print counts, faults and leaks")
    check.add_argument("data", type=Path, help=_DATA_HELP)
    check.add_argument("--json", action="store_true", help="print everything, as JSON")
    check.add_argument("--out", type=Path, help="a new folder for plots and a sheet of photos")
    _add_group_by(check)
    _add_label_arguments(check)
    check.set_defaults(run=_check)

    split = commands.add_parser("split", help="write a copy with the split that training would use")
    split.add_argument("data", type=Path, help=_DATA_HELP)
    split.add_argument("--out", type=Path, required=True, help="a new folder")
    split.add_argument("--format", "--to", choices=_FORMATS, help="default: coco for COCO, or yolo")
    add_data_arguments(split)
    split.set_defaults(run=_split)

    convert = commands.add_parser("convert", help="write a copy as COCO or YOLO")
    convert.add_argument("data", type=Path, help=_DATA_HELP)
    convert.add_argument("--format", "--to", choices=_FORMATS, required=True)
    convert.add_argument("--out", type=Path, required=True, help="a new folder")
    _add_label_arguments(convert)
    convert.set_defaults(run=_convert)

    download = commands.add_parser("download", help="fetch a dataset from its publisher")
    download.add_argument(
        "name", type=str.lower, choices=["tomato-village", "plantdoc", "tomato-disease"]
    )
    download.add_argument("--out", type=Path, help="a new folder (default: data/NAME)")
    download.add_argument("--url", help="a mirror of the archive")
    download.set_defaults(run=_download)


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """The fields of `DataOptions`. Each is None unless it is given."""
    group = parser.add_argument_group("data")
    add = group.add_argument
    add("--ratios", type=_ratios, metavar="7:2:1", help="split anew in these shares")
    add("--resplit", action="store_true", default=None, help="split anew (default shares: 8:1:1)")
    add("--keep-split", action="store_true", default=None, help="even though it leaks")
    add("--split-seed", type=int, metavar="N", help="the seed of a new split (default: 0)")
    add("--folds", type=int, metavar="K", help="cross-validate in K folds")
    add("--fold", type=int, metavar="N", help="the fold that validates, from 0 (default: 0)")
    _add_group_by(group)
    _add_label_arguments(group)


def data_overrides(args: argparse.Namespace) -> dict[str, Any]:
    """The fields of `DataOptions` that the user gave."""
    from mmplant.data.classes import find_class_map

    given = {name: value for name in _OPTIONS if (value := getattr(args, name, None)) is not None}
    if "ratios" in given:
        given["resplit"] = True
    if "class_map" in given:
        given["class_map"] = find_class_map(given["class_map"])
    return given


def _add_group_by(parser: Any) -> None:
    parser.add_argument(
        "--group-by",
        metavar="RULE",
        help="keep a plant, plot or day in one split: folder, folder:N, a name pattern or a CSV",
    )


def _add_label_arguments(parser: Any) -> None:
    add = parser.add_argument
    add("--unlabelled", choices=["skip", "background"], help="photos with no label file")
    add("--class-map", action="append", metavar="OLD=NEW", help="rename, merge or (OLD=) drop")


def _ratios(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(part) for part in re.split("[:,/]", text))
    except ValueError:
        raise argparse.ArgumentTypeError("give train:val:test, such as 7:2:1") from None


def _read(args: argparse.Namespace, rename: bool = True) -> Any:
    from mmplant.data.classes import map_classes
    from mmplant.data.files import require_empty, require_outside
    from mmplant.data.read import dataset_root, read_dataset

    if args.out:
        require_empty(args.out)
        require_outside(args.out, dataset_root(args.data))
    class_map = data_overrides(args).get("class_map")
    dataset = read_dataset(args.data, args.unlabelled or "skip")
    if class_map and rename:
        map_classes(dataset, class_map)
    return dataset


def _check(args: argparse.Namespace) -> None:
    from mmplant.data.check import check
    from mmplant.data.files import new_folder

    dataset = _read(args)
    report = check(dataset, args.group_by)
    if args.out:
        from mmplant.reports.dataset import draw_dataset

        with new_folder(args.out) as folder:
            draw_dataset(dataset, folder)
            (folder / "check.json").write_text(json.dumps(report, indent=1), encoding="utf-8")
    if args.json:
        print(json.dumps(report, indent=1))
        return
    _print(f"{dataset.root}: {dataset.task}, {dataset.format}\n")
    _print_counts(dataset)
    print(f"\nSource photos or groups: {report['groups']:,}")
    print(f"Leaks (validation and test photos with a copy in train): {report['leaks']:,}")
    for leak in report["leaked"][:3]:
        _print(f"  {leak['file']}\n    = {leak['copy']}")
    _print_remarks(dataset)
    if args.out:
        _print(f"Pictures are in {args.out}.")


def _split(args: argparse.Namespace) -> None:
    from mmplant.data.splits import DataOptions, make_split

    options = DataOptions(**data_overrides(args))
    dataset = _read(args, rename=False)
    make_split(dataset, options)
    _write(dataset, args)


def _convert(args: argparse.Namespace) -> None:
    _write(_read(args), args)


def _write(dataset: Any, args: argparse.Namespace) -> None:
    from mmplant.data.write import write_dataset

    write_dataset(dataset, args.out, args.format)
    _print_counts(dataset)
    _print_remarks(dataset)
    _print(f"Wrote {args.out}.")


def _download(args: argparse.Namespace) -> None:
    from mmplant.data.download import SOURCES, download, list_files
    from mmplant.data.files import require_empty

    source, out = SOURCES[args.name], args.out or Path("data", args.name)
    require_empty(out)
    files, licence = list_files(args.url or source.url)
    _print(f"{args.name}, by {source.credit}: {source.page}\nLicence: {licence or source.licence}")
    download(files, out, source.keep)
    _print(f"Wrote {out}.")


def _print_counts(dataset: Any) -> None:
    from tabulate import tabulate

    from mmplant.data.classes import class_counts

    counts = class_counts(dataset)
    rows = [["photos", *map(len, dataset.splits.values())]]
    if dataset.task == "detection":
        rows.append(["boxes", *counts.sum(1).tolist()])
    rows += [
        [f"- {name}", *row] for name, row in zip(dataset.classes, counts.T.tolist(), strict=True)
    ]
    _print(tabulate(rows, ["", *dataset.splits], intfmt=","))


def _print_remarks(dataset: Any) -> None:
    print(f"Faults: {len(dataset.problems):,}")
    for problem in dataset.problems[:_SHOWN]:
        _print(f"  {problem}")
    if len(dataset.problems) > _SHOWN:
        print("  `mmplant data check --json` lists them all.")
    for note in dataset.notes:
        _print(note)


def _print(text: str) -> None:
    """Names come from other people's files, so their control characters are shown, not obeyed."""
    text = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
