"""Time the start of `emodsc predict`, and a model's ONNX file beside `load_model`.

python benchmarks/deploying.py start FOLDER
python benchmarks/deploying.py onnx FOLDER [--model general]

FOLDER holds WAV files of speech.
"""

import argparse
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from timed import row, run

import emodsc
from emodsc.audio.read import read_audio
from emodsc.audio.resample import resample
from emodsc.inference.onnx import export_onnx

RATE, RUNS = 16_000, 5


def start(paths, scratch):
    os.environ["EMODSC_STORE"] = f"{scratch / 'work'}-store"
    tiny = {"feature": "embedding", "encoder": "openai/whisper-tiny"}
    # The labels have no bearing on the time.
    probe = emodsc.EmotionClassifier(features=tiny, progress=False)
    probe.fit(paths, np.arange(len(paths)) % 4).save(scratch / "probe")

    def seconds(*command):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        wall = run(scratch / "work", *command).seconds
        return wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    commands = (
        ["emodsc", "predict", scratch / "probe", paths[0]],
        [sys.executable, "-c", "import torch"],
    )
    times = np.median([[seconds(*each) for each in commands] for _ in range(RUNS)], axis=0)
    row("Seconds", "`emodsc predict`, one clip, Whisper tiny", "`import torch`", "Ratio")
    print("|---" * 4 + "|")
    for clock, (ours, theirs) in zip(("Wall", "CPU"), times.T, strict=True):
        row(clock, *(f"{each:.2f}" for each in (ours, theirs, ours / theirs)))


def onnx(paths, scratch, name):
    torch.set_num_threads(1)
    before = time.process_time()
    export_onnx(name, scratch / "out", audio=True)
    file = scratch / "out/model.onnx"
    print(f"{file.stat().st_size / 1e6:.0f} MB, in {time.process_time() - before:.0f} s of CPU\n")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, model = onnxruntime.InferenceSession(file, options), emodsc.load_model(name)
    ways = (
        lambda clip: session.run(None, {"audio": clip})[0],
        lambda clip: [*model.predict(clip, RATE).values.values()],
    )
    clips = [resample(*read_audio(path), RATE) for path in paths]
    row("Clips", "Mean s", "ONNX, ms of CPU", "`load_model`", "Mean gap", "Largest", "Same answer")
    print("|---" * 7 + "|")
    for chosen in (clips, [np.resize(np.concatenate(clips), 40 * RATE)]):
        answers, times = [], []
        for way in ways:
            before = time.process_time()
            answers.append(np.array([*map(way, chosen)]))
            times.append(1000 * (time.process_time() - before) / len(chosen))
        gaps, same = np.abs(np.subtract(*answers)).max(axis=1), np.equal(*np.argmax(answers, 2))
        length = np.mean([*map(len, chosen)]) / RATE
        row(
            str(len(chosen)),
            length,
            *times,
            f"{gaps.mean():.4f}",
            f"{gaps.max():.4f}",
            str(same.sum()),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("work", choices=["start", "onnx"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="general")
    given = parser.parse_args()
    every = sorted(given.folder.resolve().rglob("*.wav"))
    sample = every[:: max(len(every) // 40, 1)][:40]
    with tempfile.TemporaryDirectory() as folder:
        if given.work == "start":
            start(sample, Path(folder))
        else:
            onnx(sample, Path(folder), given.model)
