"""Running commands as a user does, against the clock."""

import os
import subprocess
import sysconfig
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

RECIPE = "experiments={fused: {dataset: main, model: fused, augment: [noise, stretch, pitch]}}"


class Run(NamedTuple):
    seconds: float
    output: str
    worker_mb: float
    parent_mb: float


def run(folder, *command, watch=False):
    """Run in `folder`, with the store beside it. Watching memory costs a little time."""
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "EMODSC_STORE": f"{folder}-store",
    }
    folder.mkdir(exist_ok=True)
    log, peaks, started = folder.with_suffix(".log"), [0, 0], time.perf_counter()
    with log.open("w") as file:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=file, stderr=file)
        while watch and process.poll() is None:
            with suppress(psutil.Error):
                top = psutil.Process(process.pid)
                for each in (top, *top.children(recursive=True)):
                    is_parent = "--multiprocessing-fork" not in each.cmdline()
                    peaks[is_parent] = max(peaks[is_parent], each.memory_info().rss / 1e6)
            time.sleep(0.2)
        if process.wait():
            raise SystemExit(log.read_text())
    return Run(time.perf_counter() - started, log.read_text(), *peaks)


def init(folder, *changes):
    run(folder, "emodsc", "init", ".", *(f"--set={change}" for change in changes))


def row(*cells):
    texts = (f"{cell:.1f}" if isinstance(cell, float) else cell for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)
