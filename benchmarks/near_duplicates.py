"""Plant copies of real clips among all the others, and count those found and the false pairs.

python benchmarks/near_duplicates.py FOLDER... [--seed N]
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import librosa
import numpy as np
import soundfile

from emodsc.audio.fingerprint import fingerprint, likeness
from emodsc.audio.read import audio_hash, read_audio
from emodsc.dataset.near_duplicates import MIN_LIKENESS, candidate_pairs

WAYS = ["mp3", "delayed ogg", "telephone", "quieter"]
COPIES = 100


def plant(source, target, way):
    """Write a copy of the file `source` at `target` plus a suffix, and return its path."""
    samples, rate = read_audio(source)
    suffix, to, gain, padding, options = {
        "mp3": (".mp3", 16_000 if rate == 16_000 else 44_100, 1, 0, {"compression_level": 0.8}),
        "delayed ogg": (".ogg", rate, 1, (1105, 4000), {}),
        "telephone": (".wav", 8000, 1, 0, {}),
        "quieter": (".wav", 22_050, 0.5, 0, {}),
    }[way]
    samples = librosa.resample(samples, orig_sr=rate, target_sr=to, res_type="polyphase")
    target.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(target.with_suffix(suffix), np.pad(gain * samples, padding), to, **options)
    return target.with_suffix(suffix)


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    found = {}
    for path in sorted(path for folder in options.folders for path in folder.rglob("*.wav")):
        if (audio := read_audio(path))[0].any():
            found[audio_hash(*audio)] = path, fingerprint(*audio)
    paths, fingerprints = map(list, zip(*found.values(), strict=True))
    planted = {}
    for number, place in enumerate(
        random.Random(options.seed).sample(range(len(paths)), 4 * COPIES)
    ):
        planted[place, len(paths)] = way = WAYS[number % 4]
        paths.append(plant(paths[place], scratch / str(number), way))
        fingerprints.append(fingerprint(*read_audio(paths[-1])))
    started = time.perf_counter()
    pairs = candidate_pairs(fingerprints)
    print(f"{len(paths)} clips, {len(pairs)} candidates in {time.perf_counter() - started:.2f} s")
    scores = {(a, b): likeness(read_audio(paths[a]), read_audio(paths[b])) for a, b in pairs}
    for way in WAYS:
        own = [scores.get(pair, 0) for pair in planted if planted[pair] == way]
        print(f"{way}: {sum(score >= MIN_LIKENESS for score in own)} of {COPIES} found")
    others = sorted(((scores[pair], pair) for pair in scores.keys() - planted.keys()), reverse=True)
    print(f"other pairs: {sum(score >= MIN_LIKENESS for score, _ in others)}; the most alike:")
    for score, (a, b) in others[:10]:
        print(f"  {score:.3f} {paths[a].name} {paths[b].name}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
