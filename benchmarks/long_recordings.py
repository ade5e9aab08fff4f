"""Time and memory from one-hour recordings and a table of segments to `spectral162` shards.

python benchmarks/long_recordings.py [--hours 10 100] [--no-lhotse]

Each hour is a 16 kHz WAV of 115 MB with 1,000 generated segments. Lhotse takes the cuts of the
first size, with one job a core: once with its own filter banks, and once with the same 162 values.
"""

import argparse
import csv
import os
import re
import resource
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from timed import init, row, run

RATE, SEGMENTS, SYLLABLE, SLOTS = 16_000, 1000, 3200, 18
"""A segment has 18 slots of a fifth of a second, and the last few are a pause."""
SETTINGS = (
    "corpora.calls.table=data/raw/calls/segments.csv",
    "datasets.main.corpora=[calls]",
    "datasets.main.split.recordings=shared",
    "experiments={cnn1d: {dataset: main, model: cnn1d}}",
)


@cache
def syllables(count=600):
    """Vowels with a gliding pitch, and last a silence."""
    rng, harmonics = np.random.default_rng(0), np.arange(1, 21)[:, None]
    made = np.zeros((count + 1, SYLLABLE))
    for each in made[:-1]:
        pitch = rng.uniform(100, 260) * 2 ** np.linspace(0, rng.uniform(-0.5, 0.5), SYLLABLE)
        formants = rng.uniform((350, 900, 2300), (800, 2000, 2800))[:, None, None]
        gains = (0.05 + 1 / (1 + ((harmonics * pitch - formants) / 120) ** 2)).sum(0) / harmonics
        each += (gains * np.sin(harmonics * np.cumsum(2 * np.pi * pitch / RATE))).sum(0)
        each *= np.hanning(SYLLABLE) ** 0.5 * rng.uniform(500, 3000) / each.std()
    return (made + rng.normal(0, 3, made.shape)).astype(np.int16)


def write_hour(path, number):
    """Write a recording, and return its rows. No two segments have the same run of syllables."""
    rng = np.random.default_rng(number)
    lengths = rng.integers(10, SLOTS, SEGMENTS)
    slots = rng.integers(len(syllables()) - 1, size=(SEGMENTS, SLOTS))
    slots[np.arange(SLOTS) >= lengths[:, None]] = -1
    soundfile.write(path, syllables()[slots].ravel(), RATE)
    starts = np.arange(SEGMENTS) * SLOTS
    times = np.stack([starts, starts + lengths], 1) * SYLLABLE / RATE
    return [
        (path.name, *span, f"s{number}-{place % 4}", ("anger", "fear")[place // 4 % 2])
        for place, span in enumerate(times.tolist())
    ]


def make(workspace, hours):
    init(workspace, *SETTINGS)
    (folder := workspace / "data/raw/calls").mkdir(parents=True)
    with (folder / "segments.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "start", "end", "speaker", "emotion"])
        for number in range(hours):
            table.writerows(write_hour(folder / f"{number:03}.wav", number))
    return folder


def report(work, folder, *command):
    def cpu_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = cpu_seconds()
    done = run(folder, *command, watch=True)
    rows = re.search("([0-9,]+) rows computed", done.output)[1]
    memory = (f"{mb:.0f}" for mb in (done.worker_mb, done.parent_mb))
    row(work, done.seconds, cpu_seconds() - before, rows, *memory)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--no-lhotse", action="store_true")
    options = parser.parse_args()
    row("Work", "Seconds", "CPU seconds", "Rows computed", "Worker, MB", "Parent, MB")
    print("|---" * 6 + "|")
    for place, hours in enumerate(options.hours):
        with tempfile.TemporaryDirectory() as scratch:
            workspace = Path(scratch, "workspace")
            audio = make(workspace, hours)
            report(f"{hours} h, `dvc repro features`", workspace, "dvc", "repro", "features")
            for kind in [] if place or options.no_lhotse else ["fbank", "spectral162"]:
                script = Path(__file__).with_name("lhotse_cuts.py").resolve()
                command = sys.executable, script, kind, str(os.cpu_count()), audio
                report(f"{hours} h, Lhotse, {kind}", Path(scratch, kind), *command)
