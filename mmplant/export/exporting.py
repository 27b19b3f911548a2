"""`mmplant export`."""

import json
import logging
import shutil
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

import numpy as np

from mmplant.data.dataset import counted
from mmplant.data.files import new_folder, require_empty
from mmplant.data.photos import find_photos, read_photo
from mmplant.data.read import dataset_root
from mmplant.data.split_file import parse_split
from mmplant.engine.models import build_model, read_model
from mmplant.engine.runs import BEST, SPLIT, write_json
from mmplant.errors import InputError
from mmplant.export import int8 as quantising
from mmplant.export.check import check_float, spread, stand_in_photos
from mmplant.export.graph import describe, require_exportable, to_onnx, to_openvino
from mmplant.inference.predictor import PathLike, Predictor
from mmplant.inference.runtimes.base import installed, require
from mmplant.inference.runtimes.graphs import (
    FILES,
    METADATA,
    GraphRuntime,
    OnnxRuntime,
    OpenVinoRuntime,
    find_export,
)
from mmplant.inference.scoring import home_of
from mmplant.inference.torch_runtime import TorchRuntime

REPORT = "export.json"
CHECKED_PHOTOS = 5

logger = logging.getLogger("mmplant")


def export(
    model: PathLike,
    format: str,
    out: PathLike,
    *,
    int8: bool = False,
    data: PathLike | None = None,
    device: str | None = None,
) -> Path:
    """Writes the export into `out` only if it passes its check, and returns its network's file.

    Args:
        format: `onnx` or `openvino`.
        data: The photos to check on, and for INT8 to calibrate on. By default, the run's own.
        device: Where the checkpoint is scored, for the INT8 check.
    """
    model, out = Path(model).expanduser(), Path(out).expanduser()
    if format not in FILES:
        raise InputError(f"--format {format} is unknown. Use {' or '.join(FILES)}.")
    if find_export(model):
        raise InputError(f"{model} is an export already. Give the run folder that holds {BEST}.")
    require_empty(out)
    card, weights = read_model(model)
    require_exportable(card)
    split_file = home_of(model) / SPLIT
    run = parse_split(split_file) if split_file.exists() else None
    given = None if data is None else Path(data).expanduser()
    if int8:
        if not (root := given or (run and run.root / run.source)):
            raise InputError("INT8 is calibrated on training photos. Give them with --data.")
        samples = quantising.Samples.of(root, card, split_file if run else None)
        files = [photo.path for photo in samples.val]
    elif given:
        if not (files := find_photos([dataset_root(given)])):
            raise InputError(f"There are no photos in {given}.")
    else:
        files = [photo.path for photo in run.splits.get("val") or run.photos()] if run else []

    source = build_model(card, weights)
    graph = to_onnx(card, source)
    with new_folder(out) as folder:
        file = folder / FILES[format]
        network = graph if format == "onnx" else to_openvino(graph)
        about = describe(card, source, "float32")
        checks = {"float32": _check_float(source, _save(network, about, file), files)}
        if int8:
            about = describe(card, source, "int8")
            reference = Predictor(card, TorchRuntime(card, weights, device))
            checks["int8"] = _write_int8(graph, about, file, format, reference, samples)
        if run:  # so that `mmplant test` can leave out the training photos
            shutil.copyfile(split_file, folder / SPLIT)
        write_json(folder / REPORT, {"checks": checks, **about})
    return out / FILES[format]


def _save(network: Any, about: dict[str, Any], file: Path) -> GraphRuntime:
    """Writes the network, and opens that file as `predict` would."""
    if file.suffix == ".xml":
        network.set_rt_info(json.dumps(about), ["framework", METADATA])
        require("openvino").save_model(network, file, compress_to_fp16=False)
    else:
        require("onnx").helper.set_model_props(network, {METADATA: json.dumps(about)})
        file.write_bytes(network.SerializeToString())
    kind = OnnxRuntime if file.suffix == ".onnx" and installed("onnxruntime") else OpenVinoRuntime
    try:
        return kind(file)
    except InputError as error:
        raise InputError(f"{kind.name} refuses this network: {error.__cause__ or error}") from error


def _check_float(source: Any, runtime: GraphRuntime, files: list[Path]) -> dict[str, Any]:
    photos: list[np.ndarray] = []
    for file in spread(files, CHECKED_PHOTOS):
        with suppress(InputError):  # the dataset may have moved
            photos.append(read_photo(file)[0])
    if not photos:
        logger.warning("The run's photos are not here. To check on real ones, give --data.")
    check = check_float(source, runtime, photos or stand_in_photos())
    logger.info(
        f"On {counted(len(photos), 'photo') if photos else 'a synthetic leaf'} and non-square "
        f"crops, the float network is within {check['score_off']:.1g} of the checkpoint in score"
        + (f" and {check['pixels_off']:.1g} px." if runtime.card.task == "detection" else ".")
    )
    return {"photos": len(photos), "runtime": runtime.name, **check}


def _write_int8(
    graph: Any,
    about: dict[str, Any],
    file: Path,
    kind: str,
    reference: Predictor,
    samples: quantising.Samples,
) -> dict[str, Any]:
    card, before, scores = reference.card, samples.score(reference), []
    logger.info(f"Calibrating INT8 on {counted(len(samples.train), 'training photo')}.")
    with redirect_stdout(sys.stderr):  # NNCF's progress bars
        for network in quantising.candidates(graph, kind, card, samples.train):
            scores.append(samples.score(Predictor(card, _save(network, about, file))))
            logger.info(
                f"{samples.metric} on {counted(len(samples.val), 'validation photo')}: "
                f"{before:.3f} from the checkpoint, {scores[-1]:.3f} in INT8."
            )
            if round(before - scores[-1], 9) <= quantising.MAX_LOSS:
                photos = dict(calibration_photos=len(samples.train), photos=len(samples.val))
                figures = dict(checkpoint=before, export=scores[-1], attempts=len(scores))
                return {"metric": samples.metric, **figures, **photos}
    raise InputError(
        f"INT8 loses {100 * (before - max(scores)):.1f} points of {samples.metric} at best, and "
        f"the limit is {100 * quantising.MAX_LOSS:.0f}. Nothing was written. Leave out --int8."
    )
