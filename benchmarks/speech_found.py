"""Count the real clips that the catalog would turn down, and those that a click would cut into.

python benchmarks/speech_found.py FOLDER... [--music FOLDER]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
from timed import row

from emodsc.audio.clips import Clip
from emodsc.audio.read import read_audio
from emodsc.audio.trim import Trim
from emodsc.dataset.measures import inspect_clips


def is_cut_by_a_click(file):
    """With the clip's peak at −30 dBFS, and a click at full scale a tenth of a second before."""
    samples, rate = read_audio(file)
    quiet = np.pad(samples * np.float32(10**-1.5 / np.abs(samples).max()), (rate // 10, 0))
    kept = len(Trim().apply(quiet, rate))
    quiet[: rate // 1000] = 1
    return len(Trim().apply(quiet, rate)) < kept - rate // 50


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--music", type=Path, help="WAV files to cut into stretches of 4 s")
    options = parser.parse_args()
    row("Corpus", "Files", "Turned down", "Cut into by a click")
    for folder in options.folders:
        files = sorted(map(str, folder.rglob("*.wav")))
        measures = inspect_clips([*map(Clip, files)], Trim())
        reasons = {file: each.excluded for file, each in zip(files, measures, strict=True)}
        cut = sum(is_cut_by_a_click(file) for file in files if not reasons[file])
        lost = dict(Counter(filter(None, reasons.values())))
        row(folder.name, f"{len(files):,}", str(lost or 0), str(cut))
    if options.music:
        stretches = [
            Clip(str(file), start, start + 4)
            for file in options.music.rglob("*.wav")
            for start in range(0, int(soundfile.info(file).duration) - 4, 4)
        ]
        lost = sum(bool(each.excluded) for each in inspect_clips(stretches, Trim()))
        row("Music", f"{len(stretches):,}", str(lost), "")
