"""The files that `mmplant explain` writes."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image
from tqdm import tqdm

from mmplant.data.files import FileError, atomic_write, relative
from mmplant.data.photos import find_photos, read_photo
from mmplant.data.split_file import load_split
from mmplant.engine.runs import SPLIT, write_json
from mmplant.errors import InputError
from mmplant.explain.heat import Explainer
from mmplant.explain.pictures import Panel, overlay, panel, sheet, to_image
from mmplant.explain.prototypes import nearest_photos
from mmplant.explain.targets import Choice
from mmplant.inference.outputs import refuse_to_overwrite
from mmplant.inference.scoring import home_of

logger = logging.getLogger("mmplant")
FORMAT_VERSION = 1
INDEX, OVERVIEW, SHEETS, MAPS, PROTOTYPES = _FILES = (
    *("explain.json", "overview.jpg"),
    *("side-by-side", "maps", "prototypes"),
)
_OVERVIEW_ROWS, _PROTOTYPE_ROWS = 8, 10


def explain_to_folder(
    explainers: Sequence[Explainer],
    sources: Sequence[Path],
    out: Path,
    layers: Sequence[str] = (),
    methods: Sequence[str] = (),
    choice: Choice = Choice(),  # noqa: B008
    prototypes: bool = True,
) -> list[str]:
    """One heat map for each photo, model, layer and method. Returns why any photo was unread."""
    refuse_to_overwrite(out, *_FILES)
    for explainer in explainers:
        explainer.check(layers, methods, choice)
    photos = [Path(os.path.abspath(photo)) for photo in find_photos(sources)]  # noqa: PTH100
    if not photos:
        raise InputError(f"There are no photos in {', '.join(map(str, sources))}.")
    root = Path(os.path.commonpath([photo.parent for photo in photos]))
    names = [explainer.card.name for explainer in explainers]
    if len(set(names)) < len(names):
        names = [str(explainer.network.path) for explainer in explainers]

    entries: list[dict[str, Any]] = []
    overview: list[list[Panel]] = []
    for photo in tqdm(photos, unit="photo", leave=False, disable=None):
        try:
            pixels = read_photo(photo)[0]
        except FileError as error:
            entries.append(dict(image=str(photo), error=str(error)))
            continue
        name, maps = relative(photo, root), []
        row = [panel(to_image(pixels), name)]
        for model, explainer in zip(names, explainers, strict=True):
            for result in explainer.explain(photo, layers, methods, choice):
                # Suffixes are added, not replaced: leaf.png and leaf.jpg both keep their maps.
                file = f"{MAPS}/{name}.{len(row)}.jpg"
                _save(image := overlay(pixels, result), out / file)
                row.append(panel(image, f"{model}: {result.layer}, {result.method}", result.target))
                about = dict(layer=result.layer, method=result.method, target=result.target)
                maps.append(dict(file=file, model=model, **about))
        _save(sheet([row]), out / SHEETS / f"{name}.jpg")
        overview += [row] if len(overview) < _OVERVIEW_ROWS else []
        entries.append(dict(image=str(photo), maps=maps))
    if not overview:
        raise InputError(entries[0]["error"])
    _save(sheet(overview), out / OVERVIEW)
    index = dict(format_version=FORMAT_VERSION, photos=entries, prototypes={})
    write_json(out / INDEX, index)

    for number, (model, explainer) in enumerate(zip(names, explainers, strict=True), 1):
        if prototypes and explainer.network.prototypes is not None:
            try:
                index["prototypes"][model] = _draw_prototypes(explainer, out / PROTOTYPES, number)  # type: ignore[index]
                write_json(out / INDEX, index)
            except InputError as error:
                logger.warning(f"The prototypes of {model} need its training photos. {error}")
    return [entry["error"] for entry in entries if "error" in entry]


def _draw_prototypes(explainer: Explainer, folder: Path, number: int) -> dict[str, list[dict]]:
    run = load_split(home_of(explainer.network.path) / SPLIT)
    logger.info("Finding the training photos nearest each prototype; --no-prototypes skips this.")
    nearest = nearest_photos(explainer.network, run)
    rows = [
        [
            panel(
                to_image(read_photo(photo.path, 240)[0]),
                f"Prototype: {name}" if rank == 0 else "",
                f"{label}, at {distance:.2f}",
                photo.path.name,
                side=240,
            )
            for rank, (photo, label, distance) in enumerate(neighbours)
        ]
        for name, neighbours in nearest.items()
    ]
    for page, start in enumerate(range(0, len(rows), _PROTOTYPE_ROWS), 1):
        _save(sheet(rows[start : start + _PROTOTYPE_ROWS]), folder / f"model-{number}.{page}.jpg")
    return {
        name: [dict(image=str(x.photo.path), label=x.label, distance=x.distance) for x in found]
        for name, found in nearest.items()
    }


def _save(image: Image.Image, path: Path) -> None:
    with atomic_write(path) as file:
        image.save(file, "JPEG", quality=92)
