"""Time each way to use `general` on a small and a large input, beside the same work without it.

python benchmarks/using.py CORPUS

CORPUS is a folder named after the built-in corpus that it holds, which `general` has not heard.
"""

import csv
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import soundfile
from calls import RATE, join, labelled, speakers_of
from notebook import seconds
from timed import row, run

import emodsc


def beside(work, size, ours, against, theirs):
    row(work, size, f"{ours:.2f}", against, f"{theirs:.2f}", f"{ours / theirs:.2f}")


def commands(model, corpus, scratch):
    def predict(*options):
        return run(scratch / "run", "emodsc", "predict", "general", path, *options).seconds

    call, said = join(speakers_of(corpus, model.saved.labels, (), False)[:2], 0)
    for length in (10, len(call) // RATE):
        path, turns, size = scratch / "call.wav", scratch / "turns.csv", f"{length} s"
        soundfile.write(path, call[: length * RATE], RATE)
        with turns.open("w", newline="") as file:
            spoken = (each[:3] for each in said if each.end < length)
            csv.writer(file).writerows([("start", "end", "channel"), *spoken])
        plain = predict("--channels=each", "--no-adapt")
        piped = f"cat {path} | emodsc predict general - --channels=each"
        for work, ours in {
            "`predict --channels each`": predict("--channels=each"),
            "With `--html` and `--textgrid`": predict(
                "--channels=each", "--html=call.html", "--textgrid=call.TextGrid"
            ),
            "From standard input": run(scratch / "run", "sh", "-c", piped).seconds,
            "`predict --segments`": predict(f"--segments={turns}"),
        }.items():
            beside(work, size, ours, "`--no-adapt`", plain)
        chunks = np.array_split(call[: length * RATE], length * 50)
        ours = seconds(lambda chunks=chunks: [*model.stream(chunks, RATE, channels="each")])
        theirs = seconds(lambda path=path: [*model.predict_files(path, channels="each")])
        beside("`stream`, in chunks of 20 ms", size, ours, "`predict_files`", theirs)


def speakers(model, table):
    for rows in (table[:10], table[:200]):
        ours, theirs = (
            seconds(lambda rows=rows, who=who: [*model.predict_files(rows["path"], speakers=who)])
            for who in (rows["speaker"], None)
        )
        beside("`predict_files(speakers=)`", f"{rows.height} clips", ours, "No speakers", theirs)
    settings = {"features": "spectral162", "progress": False}
    emodsc.cross_validate(table, **settings)
    for rows in (table.sample(200, seed=0), table):
        plain = seconds(lambda rows=rows: emodsc.cross_validate(rows, **settings))
        for adapt in ("speaker", "standardise"):
            ours = seconds(lambda r=rows, a=adapt: emodsc.cross_validate(r, adapt=a, **settings))
            work = f'`cross_validate(adapt="{adapt}")`'
            beside(work, f"{rows.height:,} clips", ours, "No `adapt`", plain)


if __name__ == "__main__":
    corpus = Path(sys.argv[1]).resolve()
    row("Work", "Input", "Seconds", "Baseline", "Its seconds", "Times as long")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EMODSC_STORE"] = f"{scratch}/run-store"
        general = emodsc.load_model("general")
        commands(general, corpus, Path(scratch))
        clips = sorted(labelled(corpus, general.saved.labels))
        speakers(general, pl.DataFrame(clips, ["speaker", "path", "label"], orient="row"))
