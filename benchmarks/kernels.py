"""Time each feature and transform on one core, beside librosa, and compare their values.

python benchmarks/kernels.py FOLDER... [--clips N]
"""

import argparse
import random
import time
from pathlib import Path

import librosa
import numpy as np
import reference
from threadpoolctl import threadpool_limits

import emodsc
from emodsc.audio.signal import Signal
from emodsc.audio.trim import Trim
from emodsc.augment.pitch import Pitch
from emodsc.augment.stretch import Stretch

RATE = reference.SAMPLE_RATE
WORK = {
    "spectral162": (reference.spectral162, lambda clip: emodsc.extract(clip, RATE, "spectral162")),
    "image": (reference.image, lambda clip: emodsc.extract(clip, RATE, "image")),
    "stretch": (reference.stretch, lambda clip: Stretch().apply(Signal(clip, RATE), {})),
    "pitch": (reference.pitch, lambda clip: Pitch().apply(Signal(clip, RATE), {})),
}


def seconds(function, clips):
    started = time.perf_counter()
    for clip in clips:
        function(clip)
    return time.perf_counter() - started


def agreement(name, pairs):
    if name in ("stretch", "pitch"):
        levels = [10 * np.log10(np.sum(a**2) / np.sum((a - b) ** 2)) for a, b in pairs]
        return f"{np.median(levels):.0f} dB, at worst {min(levels):.0f} dB"
    equal = [np.allclose(ours, theirs, rtol=1e-3, atol=1e-4) for theirs, ours in pairs]
    return f"{sum(equal)} of {len(equal)} equal"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--clips", type=int, default=300)
    options = parser.parse_args()
    paths = sorted(path for folder in options.folders for path in folder.rglob("*.wav"))
    paths = random.Random(0).sample(paths, min(options.clips, len(paths)))
    clips = [Trim().apply(librosa.load(path)[0], RATE) for path in paths]
    clips = [clip for clip in clips if clip.any()]
    if not clips:
        parser.error("the folders hold no .wav files")
    print("| Work | Input | librosa, ms | emodsc, ms | Ratio | Agreement |\n" + "|---" * 6 + "|")
    long = [np.resize(np.concatenate(clips[:100]), 60 * RATE)]
    for name, (theirs, ours) in WORK.items():
        for label, inputs in ((f"{len(clips)} clips", clips), ("one minute", long)):
            same = agreement(name, ((theirs(clip), ours(clip)) for clip in inputs))
            runs = [(seconds(theirs, inputs), seconds(ours, inputs)) for _ in range(3)]
            slow, fast = np.min(runs, axis=0) * 1000 / len(inputs)
            print(f"| `{name}` | {label} | {slow:.2f} | {fast:.2f} | {slow / fast:.1f} | {same} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
