"""How often `emodsc compare` calls two sets of seeds of one experiment different.

python benchmarks/false_alarms.py reports/EXPERIMENT/predictions.parquet
"""

import sys

import numpy as np
import polars as pl

from emodsc.evaluation.intervals import Tally, judge, paired_margin
from emodsc.tasks.classes import Classes

PAIRS = 1000

if __name__ == "__main__":
    rows = pl.read_parquet(sys.argv[1]).filter(split="test")
    tally = Tally.of(Classes(tuple({*rows["label"], *rows["predicted"]})), rows)
    rng, scores = np.random.default_rng(0), tally.by_seed()["uar"]
    print(f"{len(scores)} seeds, {tally.speakers} speakers, UAR {np.sort(scores).round(3)}")
    print("| Seeds a side | Speaker percentiles alone | `emodsc compare` |\n|---|---|---|")
    for count in (1, 2, 3):
        plain = ours = 0
        for _ in range(PAIRS):
            sides = rng.choice(len(scores), (2, count), replace=False)
            a, b = (tally._replace(sums=tally.sums[side]) for side in sides)
            low, high = np.quantile(b.resampled("uar") - a.resampled("uar"), [0.025, 0.975])
            plain += not low <= 0 <= high
            change = scores[sides[1]].mean() - scores[sides[0]].mean()
            ours += judge(change, *paired_margin(a, b, "uar"))[2].startswith("B is")
        print(f"| {count} | {plain / PAIRS:.1%} | {ours / PAIRS:.1%} |")
