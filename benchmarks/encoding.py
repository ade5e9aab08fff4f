"""Time `embedding` on one core, beside the usual transformers call, which pads to 30 s.

python benchmarks/encoding.py FOLDER... [--clips N] [--encoder ID]
"""

import argparse
import random
import time
from pathlib import Path

import librosa
import torch
from timed import row
from transformers import AutoFeatureExtractor, WhisperModel

import emodsc
from emodsc.audio.trim import Trim

RATE = 16_000


def usual_call(name):
    encoder = WhisperModel.from_pretrained(name).encoder
    extractor = AutoFeatureExtractor.from_pretrained(name)

    @torch.inference_mode()
    def encode(clip):
        mel = extractor(clip, sampling_rate=RATE, return_tensors="pt").input_features
        return torch.cat(encoder(mel, output_hidden_states=True).hidden_states).mean(dim=1)

    return encode


def seconds_each(encode, clips):
    started = time.perf_counter()
    for clip in clips:
        encode(clip)
    return (time.perf_counter() - started) / len(clips)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--clips", type=int, default=30)
    parser.add_argument("--encoder", default="openai/whisper-small")
    options = parser.parse_args()
    torch.set_num_threads(1)
    files = sorted(file for folder in options.folders for file in folder.rglob("*.wav"))
    files = random.Random(0).sample(files, options.clips)
    clips = [Trim().apply(librosa.load(file, sr=RATE)[0], RATE) for file in files]
    print(f"Mean length: {sum(map(len, clips)) / len(clips) / RATE:.2f} s")
    usual = usual_call(options.encoder)
    usual(clips[0])
    # Its cost is the same for every clip.
    baseline = seconds_each(usual, clips[:3])
    row("Depth", "Usual call, ms", "emodsc, ms", "Ratio")
    for depth in (1, 2 / 3):
        settings = {"feature": "embedding", "encoder": options.encoder, "depth": depth}

        def encode(clip, settings=settings):
            return emodsc.extract(clip, RATE, settings)

        encode(clips[0])
        ours = seconds_each(encode, clips)
        row(f"{depth:.2f}", 1000 * baseline, 1000 * ours, baseline / ours)


if __name__ == "__main__":
    main()
