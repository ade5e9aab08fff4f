"""A model's UAR on whole files in noise, in real rooms and through the telephone.

python benchmarks/conditions.py MODEL CORPUS... [--rooms FOLDER] [--clips 300]

Each CORPUS is a folder named after the built-in corpus that it holds. Noise runs through the
pauses too, 15 dB under the speech. A clip that is refused counts as wrong.
"""

import argparse
from pathlib import Path

import numpy as np
from calls import labelled
from sklearn.metrics import recall_score
from timed import row

import emodsc
from emodsc.audio.level import rms
from emodsc.audio.read import read_audio
from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.audio.trim import Trim
from emodsc.augment.rir import Rir
from emodsc.augment.telephone import Telephone
from emodsc.core.folders import UserFiles

RATE, SNR_DB, TALKERS = 16_000, 15, 8


def conditions(clips, rooms, rng):
    def noisy(clip, noise):
        level = rms(Trim().apply(clip, RATE)) * 10 ** (-SNR_DB / 20)
        return clip + (noise * level / rms(noise)).astype("float32")

    def babble(clip):
        spoken = (Trim().apply(clips[n], RATE) for n in rng.choice(len(clips), TALKERS))
        return sum(np.resize(np.roll(e, rng.integers(len(e))), len(clip)) / rms(e) for e in spoken)

    def through(transform):
        return lambda clip: transform.apply(Signal(clip, RATE), transform.draw(rng))

    return {
        "Clean": lambda clip: clip,
        "White noise": lambda clip: noisy(clip, rng.standard_normal(len(clip))),
        "Babble": lambda clip: noisy(clip, babble(clip)),
        "Telephone": through(Telephone()),
    } | ({"Rooms": through(Rir(folder=str(rooms)).pinned(UserFiles()))} if rooms else {})


def scores(model, folder, count, rooms):
    rng, every = np.random.default_rng(0), list(labelled(folder, model.saved.labels))
    _, paths, labels = zip(*(every[n] for n in rng.permutation(len(every))[:count]), strict=True)
    clips, found = [resample(*read_audio(path), RATE) for path in paths], {}
    for name, change in conditions(clips, rooms, rng).items():
        said = [each.emotion or "" for each in model.predict_arrays(map(change, clips), RATE)]
        found[name] = 100 * recall_score(labels, said, labels=[*{*labels}], average="macro")
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--rooms", type=Path)
    parser.add_argument("--clips", type=int, default=300)
    options = parser.parse_args()
    model = emodsc.load_model(options.model)
    table = {e.name: scores(model, e, options.clips, options.rooms) for e in options.corpora}
    names = [*table[options.corpora[0].name]]
    table["Mean"] = {name: np.mean([each[name] for each in table.values()]) for name in names}
    row("Corpus", *names)
    print("|---" * (1 + len(names)) + "|")
    for corpus, each in table.items():
        row(corpus, *each.values())
