"""Time `embedding` on one core beside other ways to run Whisper, and give each one's error.

python benchmarks/encoding.py FOLDER... [--clips N] [--encoder ID]

The error is the distance of the pooled states from those of the usual call, which pads to 30 s, as
a share of the spread between clips. CTranslate2 is timed if it is installed.
"""

import argparse
import random
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import librosa
import numpy as np
import torch
from timed import row
from torch.nn.functional import gelu, layer_norm
from transformers import AutoFeatureExtractor, WhisperModel

import emodsc
from emodsc.audio.trim import Trim

RATE, PADDED_CLIPS = 16_000, 8


def by_transformers(name, padded):
    encoder = WhisperModel.from_pretrained(name, dtype=torch.float32).encoder
    extractor = AutoFeatureExtractor.from_pretrained(name)

    @torch.inference_mode()
    def encode(clip):
        states = gelu(encoder.conv2(gelu(encoder.conv1(mel_of(extractor, clip, padded))))).mT
        states, means = states + encoder.embed_positions.weight[: states.shape[1]], []
        for layer in encoder.layers:
            states = layer(states, None)
            own = states[0, : (len(clip) // 160 + 1) // 2]
            means.append(layer_norm(own, own.shape[1:]).mean(dim=0))
        return torch.stack(means).numpy()

    return encode


def mel_of(extractor, clip, padded=False):
    padding = "max_length" if padded else "do_not_pad"
    return extractor(clip, sampling_rate=RATE, padding=padding, return_tensors="pt").input_features


def by_ctranslate2(name, scratch):
    """It gives only the last layer's states, so it has no error to compare."""
    import ctranslate2

    ctranslate2.converters.TransformersConverter(name).convert(scratch, None, "int8", force=True)
    model = ctranslate2.models.Whisper(scratch, compute_type="int8", intra_threads=1)
    extractor = AutoFeatureExtractor.from_pretrained(name)

    def encode(clip):
        mel = np.ascontiguousarray(mel_of(extractor, clip))
        model.encode(ctranslate2.StorageView.from_array(mel))

    return encode


def by_emodsc(name, **settings):
    feature = {"feature": "embedding", "encoder": name, **settings}
    return lambda clip: emodsc.extract(clip, RATE, feature)[1:, 0]


def timed(encode, clips, rounds):
    """Return the best round's milliseconds for each second of audio, and the values."""
    encode(clips[0])
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        values = list(map(encode, clips))
        times.append(time.perf_counter() - started)
    return 1000 * min(times) / (sum(map(len, clips)) / RATE), values


def errors(values, usual):
    if values[0] is None:
        return ""
    ours, usual = np.array(values[: len(usual)]), np.array(usual)
    shares = np.sqrt(((ours - usual) ** 2).mean(axis=(0, 2)) / usual.var(0, ddof=1).mean(axis=1))
    return f"{shares.min():.2f} to {shares.max():.2f}"


def main(scratch):
    parser = argparse.ArgumentParser()
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--clips", type=int, default=30)
    parser.add_argument("--encoder", default="openai/whisper-small")
    options = parser.parse_args()
    torch.set_num_threads(1)
    files = sorted(file for folder in options.folders for file in folder.rglob("*.wav"))
    files, name = random.Random(0).sample(files, options.clips), options.encoder
    clips = [Trim().apply(librosa.load(file, sr=RATE)[0], RATE) for file in files]
    print(f"Mean length: {sum(map(len, clips)) / len(clips) / RATE:.2f} s")
    ways = {
        "emodsc": by_emodsc(name),
        "emodsc, `precision: float32`": by_emodsc(name, precision="float32"),
        "transformers' layers, float32, the clip's length": by_transformers(name, False),
    }
    if find_spec("ctranslate2"):
        ways["CTranslate2, int8, the clip's length"] = by_ctranslate2(name, scratch)
    found = {way: timed(encode, clips, 2) for way, encode in ways.items()}
    usual = timed(by_transformers(name, True), clips[:PADDED_CLIPS], 1)
    row("Way", "ms a second of audio", "Times emodsc's", "Error, by layer")
    for way, (ms, values) in (*found.items(), ("transformers, padded to 30 s", usual)):
        row(way, ms, ms / found["emodsc"][0], errors(values, usual[1]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
