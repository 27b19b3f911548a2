"""Runs jobs, one at a time on each device."""

import logging
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from mmplant.studies.plan import Job

logger = logging.getLogger("mmplant")


def _start(job: Job, device: str, workers: int) -> subprocess.Popen:
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),  # for `custom_imports`
        "PYTHONSAFEPATH": "1",
        "PYTHONUNBUFFERED": "1",
    }
    if workers > 1:  # they share the cores, as the ranks of one run do
        threads = max(torch.get_num_threads() // workers, 1)
        env |= {"OMP_NUM_THREADS": str(threads), "LOCAL_WORLD_SIZE": str(workers)}
    job.folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "mmplant.studies.worker", device, str(os.getpid())]
    with job.log.open("ab") as log, tempfile.TemporaryFile() as message:
        pickle.dump(job, message)
        message.seek(0)
        return subprocess.Popen(command, stdin=message, stdout=log, stderr=log, env=env)


def _reason(job: Job, status: int) -> str:
    if status < 0:
        return f"Ended by signal {-status}; 9 often means that memory ran out."
    return job.log.read_text("utf-8", "replace").strip().rpartition("\n")[2]


def run_jobs(jobs: Sequence[Job], devices: Sequence[str]) -> dict[Path, str]:
    """Returns why each run that failed did so, by its folder."""
    distinct = {job.folder: job for job in jobs}.values()
    waiting = [job for job in distinct if not job.done]
    total, failures = len(distinct), {}
    logger.info(f"{total - len(waiting)} of {total} runs are finished.")
    free = list(devices[: len(waiting)])
    workers, running = len(free), dict[subprocess.Popen, tuple[Job, str]]()
    try:
        while waiting or running:
            while waiting and free:
                job, device = waiting.pop(0), free.pop(0)
                running[_start(job, device, workers)] = job, device
                logger.info(f"[{total - len(waiting)}/{total}] {job}, on {device}: {job.log}")
            time.sleep(0.1)
            for process in [process for process in running if process.poll() is not None]:
                job, device = running.pop(process)
                free.append(device)
                if not job.done:
                    failures[job.folder] = _reason(job, process.returncode)
                    logger.warning(f"{job} failed: {failures[job.folder]}")
    finally:
        for process in running:
            process.kill()
            process.wait()
    return failures
