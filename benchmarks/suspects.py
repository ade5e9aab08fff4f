"""Swap a tenth of EMO-DB's labels at random, and count those among the top tenth of the suspects.

python benchmarks/suspects.py FOLDER [--seeds 0 1 2 3 4] [--folds 5]
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

import emodsc
from emodsc.corpora.known import parse_clip


def swapped(labels, seed):
    """Return the labels with a tenth changed to another class, and the rows of that tenth."""
    rng, labels, classes = np.random.default_rng(seed), list(labels), sorted(set(labels))
    rows = rng.choice(len(labels), round(len(labels) / 10), replace=False).tolist()
    for row in rows:
        labels[row] = str(rng.choice([each for each in classes if each != labels[row]]))
    return labels, rows


def clips_in(folder):
    clips = [(str(path), parse_clip("emodb", path.name)) for path in sorted(folder.rglob("*.wav"))]
    rows = [(path, clip.speaker, clip.source_label) for path, clip in clips]
    return pl.DataFrame(rows, ["path", "speaker", "label"], orient="row")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--folds", type=int, default=5)
    given = parser.parse_args()
    table, shares = clips_in(given.folder), []
    for seed in given.seeds:
        labels, rows = swapped(table["label"], seed)
        noisy = table.with_columns(label=pl.Series(labels))
        suspects = emodsc.cross_validate(noisy, folds=given.folds, progress=False).suspects
        found = suspects.head(len(rows)).filter(pl.col("row").is_in(rows))
        restored = (found["suggestion"] == table["label"].gather(found["row"])).sum()
        print(f"seed {seed}: {found.height} of {len(rows)} found, {restored} suggestions right")
        shares.append(found.height / len(rows))
    print(f"Mean: {np.mean(shares):.1%}")


if __name__ == "__main__":
    main()
