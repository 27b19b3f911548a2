"""`mmplant.train` and `mmplant.test`, which the commands call too. Each ends with a report."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmplant.data.classes import ClassMap
from mmplant.engine.runs import Run
from mmplant.errors import InputError
from mmplant.evaluation.detection import DEFAULT_CONF
from mmplant.inference.outputs import refuse_to_overwrite
from mmplant.inference.predictor import PathLike
from mmplant.inference.scoring import Scored, evaluate
from mmplant.reports.files import REPORT_FILES

logger = logging.getLogger("mmplant")


def train(
    config: PathLike | None = None,
    data: PathLike | None = None,
    *,
    work_dir: PathLike | None = None,
    epochs: int | None = None,
    img_size: int | None = None,
    batch_size: int | None = None,
    weights: PathLike | None = None,
    patience: int | None = None,
    seed: int | None = None,
    resume: bool = False,
    amp: bool | None = None,
    device: str | None = None,
    cfg_options: dict[str, Any] | None = None,
    launcher: str = "none",
    report: bool = True,
    **data_options: Any,
) -> Run:
    """Trains a model, as `mmplant train` does. What is left as None comes from the config.

    Args:
        config: A config file or a name from `mmplant models`; by default, one for the data's task.
        data: A dataset's folder or its data.yaml.
        work_dir: The run folder; by default a new one in work_dirs.
        epochs: Rescales the whole schedule.
        weights: An earlier run, a checkpoint, an Ultralytics file, or "none" to start from scratch.
        patience: Stop after this many epochs with no better score.
        seed: Of the weights and the augmentation, not of the split.
        device: "cpu", "cuda" or "cuda:N"; by default a GPU if there is one.
        cfg_options: Overrides of the config, by dotted key.
        report: Write report.html on the validation split.
        data_options: How the data is read and split, such as `split_seed`, `group_by`,
            `keep_split` and `class_map`.

    Returns:
        The run, with its `folder` and `metrics`. It can be passed wherever a model is expected.
    """
    from mmengine.dist import is_main_process

    from mmplant.engine import training

    settings: dict[str, Any] = dict(epochs=epochs, img_size=img_size, batch_size=batch_size)
    settings.update(weights=weights, patience=patience, seed=seed, amp=amp)
    run = training.train(
        config,
        data,
        work_dir=work_dir,
        resume=resume,
        device=device,
        launcher=launcher,
        cfg_options=cfg_options,
        **{name: value for name, value in settings.items() if value is not None},
        **data_options,
    )
    if report and is_main_process():
        with _results_kept(run.folder):
            from mmplant.reports.report import report_run

            report_run(run, data, device)
    return run


def test(
    model: PathLike,
    data: PathLike | None = None,
    *,
    split: str | Sequence[str] | None = None,
    out: PathLike | None = None,
    conf: float = DEFAULT_CONF,
    max_det: int | None = None,
    class_map: ClassMap | PathLike | None = None,
    unlabelled: str = "skip",
    robustness: bool = False,
    tile: bool | int = False,
    device: str | None = None,
    runtime: str | None = None,
    report: bool = True,
    config: PathLike | None = None,
    cfg_options: dict[str, Any] | None = None,
    launcher: str = "none",
) -> dict[str, Any]:
    """Scores a model, as `mmplant test` does, and writes its metrics, predictions and report.

    Args:
        model: A run folder (its best checkpoint), a checkpoint or an export.
        data: A dataset's folder or its data.yaml; by default the one that the run was trained on.
        split: By default the test split, or else the validation split. Several count as one.
        out: By default, a new `test` folder in the run folder.
        conf: The score from which a box counts for precision, recall and F1.
        max_det: The most boxes a photo, kept and scored. By default 300, or 300 a tile.
        class_map: The model's name for each of the data's classes, or None to leave one out.
            Also a YAML or CSV file of these, or "tomato-village-to-plantdoc".
        unlabelled: "skip" photos with no label file, or score them as "background".
        robustness: Also score the photos under graded blur, exposure, shadow and compression.
        tile: Search large photos tile by tile; a number is the side of a tile in pixels.
        device: "cpu", "cuda" or "cuda:N"; by default a GPU if there is one.
        runtime: As for `mmplant.load`.
        report: Write report.html and its figures.
        config: Build the model from this config, as `mim test` does, in place of the
            checkpoint's own. `cfg_options` and `launcher` go with it.

    Returns:
        The contents of metrics.json.
    """
    if report and out is not None:
        refuse_to_overwrite(Path(out).expanduser(), *REPORT_FILES)
    options: dict[str, Any] = dict(split=split, out=out, conf=conf, max_det=max_det, tile=tile)
    options.update(class_map=class_map, unlabelled=unlabelled, robustness=robustness, device=device)
    result: Any
    if config is not None:
        from mmplant.inference.config_scoring import score_config

        options.update(cfg_options=cfg_options, launcher=launcher)
        result = score_config(config, model, data, **options)
    elif cfg_options or launcher != "none":
        raise InputError("cfg_options and launcher apply to a config. Give one as `config`.")
    else:
        result = evaluate(model, data, runtime=runtime, **options)
    if report and result.folder is not None:
        with _results_kept(result.folder):
            from mmplant.reports.report import report_metrics, report_test

            if isinstance(result, Scored):
                report_test(result, Path(model).expanduser(), result.folder)
            else:
                report_metrics(result.folder, Path(str(config)).stem, result.metrics)
    return result.metrics


@contextmanager
def _results_kept(folder: Path) -> Iterator[None]:
    """No fault in a report may cost the run or the scores that came before it."""
    try:
        yield
    except Exception as error:
        logger.debug("The report failed.", exc_info=True)
        logger.warning(
            f"The results in {folder} are whole, but their report could not be written: "
            f"{type(error).__name__}: {error}"
        )
