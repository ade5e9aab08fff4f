"""Join real clips into stereo telephone calls, and count the utterances that `predict` finds.

python benchmarks/calls.py MODEL CORPUS [--calls 6] [--development] [--time]

CORPUS is a folder named after the built-in corpus that it holds. Only speakers whom the model has
not heard are used. The cutting was tuned on half of them, which `--development` takes.
`--time` adds a one-hour call, as a whole process, and a stream's delay.
"""

import argparse
import csv
import tempfile
import time
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from timed import row, run

import emodsc
from emodsc.audio.level import rms
from emodsc.audio.read import read_audio
from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.audio.trim import Trim
from emodsc.augment.telephone import RATE, Telephone
from emodsc.corpora.base import spelling
from emodsc.corpora.find import walk
from emodsc.corpora.known import CORPORA
from emodsc.models.saved import speaker_hash

CLIPS_A_SIDE = 30
SPEECH_DBFS, NOISE_DBFS, CROSSTALK_DB = (-26, -32), -56, -25


class Said(NamedTuple):
    start: float
    end: float
    channel: int
    emotion: str
    samples: np.ndarray


def labelled(folder, labels):
    """Yield the speaker, the file and the class of each clip that has one of the model's."""
    for file in sorted(walk(folder, "")):
        clip = CORPORA[folder.name].label(file.relative)
        if not clip.excluded and (
            emotion := labels.get(spelling(clip.source_label), labels.get(clip.emotion))
        ):
            yield clip.speaker, file.location, emotion


def speakers_of(folder, labels, heard, development):
    """Return each speaker's files, with their classes."""
    found = defaultdict(list)
    for speaker, *clip in labelled(folder, labels):
        found[speaker].append(clip)
    # Two by two, since some corpora number men and women in turn.
    names = [name for n, name in enumerate(sorted(found)) if n // 2 % 2 != development]
    names = [name for name in names if speaker_hash(name) not in heard]
    if len(names) < 2:
        raise SystemExit(f"{folder} has under two such speakers whom the model has not heard.")
    return [found[name] for name in names]


def side(files, dbfs, rng):
    """A speaker's clips keep their differences in level."""
    clips = []
    for place in rng.permutation(len(files))[:CLIPS_A_SIDE]:
        samples, rate = read_audio(files[place][0])
        narrow = Signal(resample(Trim().apply(samples, rate), rate, RATE), RATE)
        clips.append((Telephone().apply(narrow, {"codec": "mulaw"}), files[place][1]))
    gain = 10 ** (dbfs / 20) / np.median([rms(samples) for samples, _ in clips])
    return [(samples * min(gain, 0.99 / np.abs(samples).max()), e) for samples, e in clips]


def join(pair, seed):
    """Return a call and what is said in it. The speakers mostly take turns, and may overlap."""
    rng = np.random.default_rng(seed)
    sides = [side(files, dbfs, rng) for files, dbfs in zip(pair, SPEECH_DBFS, strict=True)]
    said, ends, channel = [], [0.0, 0.0], 0
    while any(sides):
        channel = channel ^ (rng.random() < 0.75) if all(sides) else int(not sides[0])
        samples, emotion = sides[channel].pop()
        after = ends[channel] + rng.uniform(0.6, 1.5), ends[1 - channel] + rng.uniform(-0.3, 1)
        start = round(max(after), 3)
        ends[channel] = start + len(samples) / RATE
        said.append(Said(start, ends[channel], int(channel), emotion, samples))
    call = np.zeros((2, round((max(ends) + 1) * RATE)), np.float32)
    for each in said:
        call[each.channel, round(each.start * RATE) :][: len(each.samples)] = each.samples
    call += call[::-1] * 10 ** (CROSSTALK_DB / 20)
    call += rng.normal(0, 10 ** (NOISE_DBFS / 20), call.shape)
    return call.T.clip(-1, 1).copy(), said


def match(said, rows):
    """Return the row with most of an utterance's energy, whether it is found, and if in one row.

    It is found if three quarters of its energy are in rows that lie mostly inside it.
    """
    shares, own = {}, []
    for each in (each for each in rows if each.channel == said.channel):
        first, last = (max(round((at - said.start) * RATE), 0) for at in (each.start, each.end))
        if share := np.sum(said.samples[first:last] ** 2) / np.sum(said.samples**2):
            shares[share] = each
            inside = min(each.end, said.end) - max(each.start, said.start)
            own += [share] * (inside >= (each.end - each.start) / 2)
    return shares.get(max(shares, default=0)), sum(own) >= 0.75, max(own, default=0) >= 0.75


def is_stray(found, said):
    own = (each for each in said if each.channel == found.channel)
    return not any(each.start < found.end and found.start < each.end for each in own)


def count(model, path, said, adapt):
    """Return the utterances, stray rows, those found, whole, and right on true and found cuts."""
    with (table := path.with_suffix(".csv")).open("w", newline="") as file:
        csv.writer(file).writerows([("start", "end", "channel"), *(each[:3] for each in said)])
    true = model.predict_files(path, segments=table, adapt=adapt)
    emotions = {(round(each.start, 3), each.channel): each.emotion for each in true}
    rows = [
        each for each in model.predict_files(path, channels="each", adapt=adapt) if each.emotion
    ]
    matched, found, whole = zip(*(match(each, rows) for each in said), strict=True)
    return np.array(
        [
            len(said),
            sum(is_stray(each, said) for each in rows),
            sum(found),
            sum(whole),
            sum(emotions[each.start, each.channel] == each.emotion for each in said),
            sum(bool(m) and m.emotion == s.emotion for m, s in zip(matched, said, strict=True)),
        ]
    )


def time_an_hour(name, calls, scratch):
    sounds = (
        second
        for call, _ in cycle(calls)
        for second in np.split(call, range(RATE, len(call), RATE))
    )
    with soundfile.SoundFile(path := scratch / "hour.wav", "w", RATE, 2) as file:
        for second in islice(sounds, 3600):
            file.write(second)
    seconds = soundfile.info(path).duration
    model = Path(name).resolve() if Path(name).exists() else name
    done = run(scratch / "run", "emodsc", "predict", model, path, "--channels=each", watch=True)
    row("A one-hour call, seconds", done.seconds)
    row("Times real time", seconds / done.seconds)
    row("Peak memory, MB", f"{done.parent_mb:.0f}")


def time_a_stream(model, call, said):
    """The chunks come at the pace of speech. The delay runs from the end of the speech."""
    delays = []
    for each in sorted(said, key=lambda each: abs(each.end - each.start - 3))[:5]:
        sound = np.pad(each.samples, (RATE // 2, 2 * RATE))
        sound += np.resize(call[: RATE // 2, 0], len(sound))
        started = time.perf_counter()

        def live(sound=sound, started=started):
            for first in range(0, len(sound), size := RATE // 50):
                time.sleep(max(started + (first + size) / RATE - time.perf_counter(), 0))
                yield sound[first : first + size]

        # A row ends with a margin of 0.1 s.
        rows = (found for found in model.stream(live(), RATE) if found.emotion)
        delays += [time.perf_counter() - started - (found.end - 0.1) for found in rows]
    row(
        "A stream's delay after 3 s, median and most",
        f"{np.median(delays):.2f}",
        f"{max(delays):.2f}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--calls", type=int, default=6)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--time", action="store_true")
    options = parser.parse_args()
    model = emodsc.load_model(options.model)
    people = speakers_of(options.corpus, model.saved.labels, model.saved.heard, options.development)
    pairs = islice(zip(people[::2], people[1::2], strict=False), options.calls)
    calls = [join(pair, seed) for seed, pair in enumerate(pairs)]
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{number}.wav") for number in range(len(calls))]
        for path, (call, _) in zip(paths, calls, strict=True):
            soundfile.write(path, call, RATE)
        shown = "Found, %", "In one row, %", "Right on true cuts, %", "Right on found cuts, %"
        row("Adapted", "Utterances", "Stray rows", *shown)
        print("|---" * 7 + "|")
        for adapt in sorted({False, model.ensemble.adapts}):
            counts = (
                count(model, p, said, adapt) for p, (_, said) in zip(paths, calls, strict=True)
            )
            total, strays, *others = sum(counts)
            row(
                "yes" if adapt else "no",
                str(total),
                str(strays),
                *(100 * n / total for n in others),
            )
        if options.time and calls:
            time_an_hour(options.model, calls, Path(scratch))
            time_a_stream(model, *calls[0])
