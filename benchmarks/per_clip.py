"""Time each feature and transform on one core, beside its baseline, and compare their values.

python benchmarks/per_clip.py FOLDER... [--clips N]
"""

import argparse
import io
import os
import random
import tempfile
import time
from pathlib import Path

import audiomentations
import librosa
import numpy as np
import reference
import scipy.signal
import soundfile
import torch
from threadpoolctl import threadpool_limits

import emodsc
from emodsc.audio.signal import Signal
from emodsc.audio.trim import Trim
from emodsc.augment.awgn import Awgn
from emodsc.augment.background import Background
from emodsc.augment.noise import Noise
from emodsc.augment.pitch import Pitch
from emodsc.augment.rir import Rir
from emodsc.augment.stretch import Stretch
from emodsc.augment.tanh import Tanh
from emodsc.augment.telephone import Telephone
from emodsc.pipeline.workspace import Workspace

RATE = reference.SAMPLE_RATE


def feature(name, rate):
    return getattr(reference, name), lambda clip: emodsc.extract(clip, rate, name), rate


def transform(theirs, ours):
    def apply(clip):
        return ours.apply(Signal(clip, RATE), ours.draw(np.random.default_rng(0)))

    return theirs, apply, RATE


def augmenter(kind, **options):
    made = kind(**options, p=1)
    return lambda clip: made(clip, RATE)


def telephone(subtype):
    """The same steps from librosa, scipy and soundfile, with the filter designed once."""
    band = scipy.signal.butter(4, (300, 3400), "bandpass", fs=8000, output="sos")

    def apply(clip):
        narrow, file = librosa.resample(clip, orig_sr=RATE, target_sr=8000), io.BytesIO()
        soundfile.write(file, scipy.signal.sosfilt(band, narrow), 8000, subtype, format="WAV")
        file.seek(0)
        heard = soundfile.read(file, len(narrow), dtype="float32")[0]
        return librosa.resample(heard, orig_sr=8000, target_sr=RATE)

    return apply


def work(scratch):
    """Map each name to its baseline, our function and their sample rate."""
    os.environ["EMODSC_STORE"] = str(scratch)
    (scratch / "rooms").mkdir()
    decay = np.logspace(0, -3, RATE)
    soundfile.write(scratch / "rooms/a.wav", np.random.default_rng(0).uniform(-decay, decay), RATE)
    rir = Rir(folder="rooms").pinned(Workspace(scratch))
    (scratch / "noise").mkdir()
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 90 * 44_100)
    soundfile.write(scratch / "noise/a.wav", noise, 44_100)
    return {
        "spectral162": feature("spectral162", RATE),
        "image": feature("image", RATE),
        "mel": feature("mel", 48_000),
        "spectrogram": feature("spectrogram", 16_000),
        "frft_mfcc": feature("frft_mfcc", 16_000),
        "stretch": transform(reference.stretch, Stretch()),
        "pitch": transform(reference.pitch, Pitch()),
        "noise": transform(reference.noise, Noise()),
        "awgn": transform(augmenter(audiomentations.AddGaussianSNR), Awgn()),
        "tanh": transform(augmenter(audiomentations.TanhDistortion), Tanh()),
        "rir": transform(
            augmenter(audiomentations.ApplyImpulseResponse, ir_path=scratch / "rooms"), rir
        ),
        "telephone, mulaw": transform(telephone("ULAW"), Telephone(codecs="mulaw")),
        "telephone, gsm": transform(telephone("GSM610"), Telephone(codecs="gsm")),
        "background": transform(
            augmenter(audiomentations.AddBackgroundNoise, sounds_path=scratch / "noise"),
            Background(folder="noise").pinned(Workspace(scratch)),
        ),
    }


def seconds(function, clips):
    started = time.process_time()
    for clip in clips:
        function(clip)
    return time.process_time() - started


def agreement(name, theirs, ours, clips):
    if name in ("stretch", "pitch"):
        # In single precision, librosa's own running phase loses its digits on a long clip.
        pairs = [(theirs(clip.astype(float)), ours(clip)) for clip in clips]
        levels = [10 * np.log10(np.sum(a**2) / np.sum((a - b) ** 2)) for a, b in pairs]
        return f"{min(levels[:-1]):.0f} dB at worst; {levels[-1]:.0f} dB on one minute"
    if not hasattr(reference, name) or name == "noise":
        return "random"
    error = 1e-4 if name in ("spectral162", "image") else 0.02
    equal = [np.allclose(ours(clip), theirs(clip), rtol=1e-3, atol=error) for clip in clips]
    return f"{sum(equal)} of {len(equal)} equal"


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--clips", type=int, default=200)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    paths = sorted(path for folder in options.folders for path in folder.rglob("*.wav"))
    paths = random.Random(1).sample(paths, min(options.clips, len(paths)))
    if not paths:
        parser.error("the folders hold no .wav files")
    print("| Work | Baseline, ms | emodsc, ms | Ratio | Ratio on one minute | Agreement |")
    print("|---" * 6 + "|")
    for name, (theirs, ours, rate) in work(scratch).items():
        if options.only and name not in options.only:
            continue
        clips = [Trim().apply(librosa.load(path, sr=rate)[0], rate) for path in paths]
        clips = [clip for clip in clips if clip.any()]
        long = [np.resize(np.concatenate(clips[:100]), 60 * rate)]
        same = agreement(name, theirs, ours, clips + long)
        (slow, fast), (long_slow, long_fast) = (
            np.min([(seconds(theirs, inputs), seconds(ours, inputs)) for _ in range(3)], axis=0)
            * (1000 / len(inputs))
            for inputs in (clips, long)
        )
        ratios = f"{slow / fast:.1f} | {long_slow / long_fast:.1f}"
        print(f"| `{name}` | {slow:.2f} | {fast:.2f} | {ratios} | {same} |", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
