"""The process that trains and scores one run, so that its crash cannot end the study."""

import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import numpy as np
import psutil

from mmplant.engine.runs import METRICS, Run, write_json
from mmplant.engine.training import train
from mmplant.errors import InputError
from mmplant.evaluation import bootstrap
from mmplant.evaluation.matches import Matches
from mmplant.inference.scoring import Scored, evaluate
from mmplant.studies.plan import Job, train_options
from mmplant.studies.results import FORMAT_VERSION


def _record(scored: Scored) -> dict[str, Any]:
    """The metrics, their values over resampled photos, and a detector's precision curve."""
    photos, curve = scored.photos, None
    weights = bootstrap.resample([photo.group for photo in photos])
    if scored.dataset.task == "detection":
        matches = Matches.of(photos, scored.found, len(scored.dataset.classes))
        samples = bootstrap.detection_samples(matches, weights, scored.scorer.conf)
        curve = np.nanmean(matches.precisions(np.ones((1, len(photos))))[0], 0).tolist()
    else:
        labels = np.concatenate([photo.labels for photo in photos])
        probabilities = np.array([prediction.probabilities for prediction in scored.predictions])
        samples = bootstrap.classification_samples(labels, probabilities, weights)
    return {
        "format_version": FORMAT_VERSION,
        "metrics": scored.metrics,
        "precisions": curve,
        "samples": {
            name: [None if np.isnan(x) else x for x in values.round(6).tolist()]
            for name, values in samples.items()
        },
    }


def work(job: Job, device: str) -> None:
    run = Run(job.folder)
    if not (job.folder / METRICS).exists():
        options = {} if run.resume_point else train_options(job)
        train(job.variant.config, job.data, work_dir=run, resume=True, device=device, **options)
    for target in job.targets.values():
        if not target.file.exists():
            scored = evaluate(run, target.data, device=device, runtime="torch", **target.options)
            write_json(target.file, _record(scored))


def _end_with(study: int) -> None:
    """A killed study cannot stop its workers, and one that went on would hold its run's lock."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(study)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with, args=(int(sys.argv[2]),), daemon=True).start()
    try:
        work(pickle.load(sys.stdin.buffer), sys.argv[1])
    except InputError as error:
        sys.exit(str(error))
