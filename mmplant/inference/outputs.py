"""The files that `predict` and `test` write."""

import csv
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from mmplant.data.files import atomic_write, spreadsheet_text
from mmplant.data.photos import find_photos, read_photo
from mmplant.errors import InputError
from mmplant.inference.draw import draw
from mmplant.inference.prediction import Prediction
from mmplant.inference.predictor import Predictor

PREDICTIONS, TABLE, DRAWN = "predictions.json", "predictions.csv", "drawn"


def refuse_to_overwrite(folder: Path, *names: str) -> None:
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder / name} already exists. Name a new --out folder.")


def write_predictions(folder: Path, predictions: Iterable[Prediction]) -> None:
    with atomic_write(folder / PREDICTIONS) as file:
        file.write(b"[")
        for index, prediction in enumerate(predictions):
            file.write((b",\n" if index else b"\n") + json.dumps(prediction.to_dict()).encode())
        file.write(b"\n]\n")


def _rows(prediction: Prediction) -> list[dict]:
    entry = prediction.to_dict()
    corners = ("x1", "y1", "x2", "y2")
    boxes = [
        dict(item, **{key: round(x, 1) for key, x in zip(corners, item["box"], strict=True)})
        for item in prediction.detections
    ]
    return [{key: spreadsheet_text(x) for key, x in (entry | box).items()} for box in boxes or [{}]]


def predict_to_folder(
    predictor: Predictor,
    sources: list[Path],
    out: Path,
    conf: float,
    max_det: int,
    drawn: bool = True,
) -> list[Prediction]:
    """Writes the JSON, the CSV and the drawn photos. Returns the photos that could not be read."""
    refuse_to_overwrite(out, PREDICTIONS, TABLE, DRAWN)
    photos = find_photos(sources)
    if not photos:
        raise InputError(f"There are no photos in {', '.join(map(str, sources))}.")
    root = Path(os.path.commonpath([photo.resolve().parent for photo in photos]))
    box = ["x1", "y1", "x2", "y2"] if predictor.card.task == "detection" else []
    stream, failed = predictor.stream(photos, conf, max_det), []

    def record(table: csv.DictWriter) -> Iterator[Prediction]:
        for prediction in tqdm(stream, total=len(photos), unit="photo", disable=None, leave=False):
            table.writerows(_rows(prediction))
            if prediction.error:
                failed.append(prediction)
            elif drawn:
                photo = Path(prediction.image).resolve()
                target = out / DRAWN / photo.relative_to(root)
                # Added, not replaced: leaf.png and leaf.jpg both keep their picture.
                target = target.with_name(target.name + ".jpg")
                target.parent.mkdir(parents=True, exist_ok=True)
                draw(read_photo(photo)[0], prediction).save(target, quality=90)
            yield prediction

    out.mkdir(parents=True, exist_ok=True)
    # With a byte-order mark, Excel reads names in any script.
    with (out / TABLE).open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        table = csv.DictWriter(
            file, ["image", "label", "score", *box, "error"], extrasaction="ignore"
        )
        table.writeheader()
        write_predictions(out, record(table))
    return failed
