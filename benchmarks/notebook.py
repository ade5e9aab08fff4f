"""Time `cross_validate` and the scikit-learn classes, beside a notebook's librosa loop.

python benchmarks/notebook.py FOLDER

FOLDER is named after the built-in corpus that it holds. The store starts empty.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from baselines import spectral162
from timed import row

import emodsc

SAMPLE = 200


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    clips = {str(p): emodsc.parse_clip(folder.name, p.name) for p in sorted(folder.rglob("*.wav"))}
    rows = [(path, clip.source_label, clip.speaker) for path, clip in clips.items()]
    table = pl.DataFrame(rows, ["path", "label", "speaker"], orient="row")
    paths, settings = table["path"], {"features": "spectral162", "progress": False}
    sample = paths.sample(min(SAMPLE, len(paths)), seed=0)
    spectral162(paths[0])
    loop = seconds(lambda: [*map(spectral162, sample)]) * len(paths) / len(sample)
    row("Work", "Seconds", "The librosa loop, which only computes the features", "Ratio")
    print("|---" * 4 + "|")
    extractor = emodsc.FeatureExtractor(**settings)
    works = {
        "`FeatureExtractor`": lambda: extractor.transform(paths),
        "`cross_validate` with the probe": lambda: emodsc.cross_validate(table, **settings),
    }
    for name, work in works.items():
        with tempfile.TemporaryDirectory() as os.environ["EMODSC_STORE"]:
            for run in (name, "The same again"):
                row(run, ours := seconds(work), loop, loop / ours)
