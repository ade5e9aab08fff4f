"""Time and memory from files to shards as the clips grow tenfold, on generated half-second clips.

python benchmarks/scale.py
"""

import re
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from timed import init, row, run

EXPERIMENT = "experiments={cnn1d: {dataset: main, model: cnn1d, augment: [noise]}}"
SMALL, RATE = 10_500, 16_000


def add_clips(folder, start, stop):
    for number in range(start, stop):
        rng = np.random.default_rng(number)
        path = (
            folder / f"data/raw/own/s{number // 100}/{('anger', 'fear')[number % 2]}_{number}.wav"
        )
        path.parent.mkdir(exist_ok=True, parents=True)
        # Voiced and moving, as the catalog wants of speech.
        pitch = np.interp(np.linspace(0, 7, RATE // 2), range(8), rng.uniform(100, 300, 8))
        phases = np.arange(1, 9)[:, None] * np.cumsum(2 * np.pi * pitch / RATE)
        soundfile.write(path, rng.uniform(0.01, 0.1, 8) @ np.sin(phases), RATE)


def report(work, folder, watch=True):
    done = run(folder, "dvc", "repro", "features", watch=watch)
    rows = re.search("([0-9,]+) rows computed", done.output)
    memory = (f"{mb:.0f}" if mb else "" for mb in (done.worker_mb, done.parent_mb))
    row(work, done.seconds, rows[1] if rows else "0", *memory)


if __name__ == "__main__":
    print("| Work | Seconds | Rows computed | Worker, MB | Parent, MB |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for count in (SMALL, 10 * SMALL):
            workspace = Path(scratch, str(count))
            own = "corpora.own.pattern='{speaker}/{label}_*'"
            init(workspace, own, "datasets.main.corpora=[own]", EXPERIMENT)
            add_clips(workspace, 0, count)
            report(f"{count:,} clips", workspace)
        workspace = Path(scratch, str(SMALL))
        add_clips(workspace, SMALL, SMALL * 101 // 100)
        report(f"1% more than {SMALL:,}", workspace)
        add_clips(workspace, SMALL * 101 // 100, 60_000)
        for _ in range(2):
            run(workspace, "dvc", "repro", "features")
        report("60,000 clips, nothing changed", workspace, watch=False)
