"""Finding copies of one take: hashing proposes pairs, and their waveforms decide."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np

from emodsc.audio.clips import Audio, Clip, is_seekable, read_clips, reading_order, sections
from emodsc.audio.fingerprint import RATE, SIZE, likeness
from emodsc.audio.resample import fix_length, resample
from emodsc.audio.types import Samples
from emodsc.audio.write import write_audio
from emodsc.core.errors import EmodscError
from emodsc.core.folders import store_folder
from emodsc.core.workers import Runner, in_batches

MIN_COSINE = 0.95
MIN_LIKENESS = 0.9
_MAX_DIFFERENCE = 0.01
_TABLES, _BITS, _SHARED_BITS, _NEIGHBOURS = 24, 48, 12, 2
# At `MIN_COSINE` a tenth of the signs differ, and this is seven deviations more.
_MAX_OTHER_SIGNS = _TABLES * _BITS // 6
_BLOCK = 8192
_PAIRS_PER_CLIP = 3


def candidate_pairs(fingerprints: Sequence[bytes]) -> list[tuple[int, int]]:
    """Return a few close pairs for each fingerprint, in time n log n.

    Each table sorts the clips by the signs of random projections, which puts like beside like.
    """
    vectors = np.frombuffer(b"".join(fingerprints), np.int8).reshape(-1, SIZE)
    count, rng = len(vectors), np.random.default_rng(0)
    if count < 2:
        return []
    # Whole numbers, so that every machine gets the same signs.
    planes = rng.integers(-64, 65, (SIZE, _TABLES * _BITS)).astype(np.float32)
    signs = np.concatenate([np.packbits(block @ planes > 0, axis=1) for block in _blocks(vectors)])
    found = []
    for table in np.split(signs, _TABLES, axis=1):
        keys = table.astype(np.int64) @ 256 ** np.arange(_BITS // 8)[::-1]
        order = np.argsort(keys, kind="stable")
        keys, words = keys[order], signs.view(np.uint64)[order]
        for step in range(1, _NEIGHBOURS + 1):
            a, b = order[:-step], order[step:]
            near = (keys[:-step] ^ keys[step:]) >> (_BITS - _SHARED_BITS) == 0
            near &= np.bitwise_count(words[:-step] ^ words[step:]).sum(axis=1) < _MAX_OTHER_SIGNS
            found.append(np.minimum(a, b)[near] * count + np.maximum(a, b)[near])
    first, second = np.divmod(np.unique(np.concatenate(found)), count)
    cosines = np.concatenate(
        [
            _cosines(vectors[a], vectors[b])
            for a, b in zip(*map(_blocks, (first, second)), strict=True)
        ]
    )
    uses, pairs = np.zeros(count, int), []
    for place in np.argsort(-cosines, kind="stable")[: np.count_nonzero(cosines >= MIN_COSINE)]:
        pair = [int(first[place]), int(second[place])]
        if uses[pair].min() < _PAIRS_PER_CLIP:
            uses[pair] += 1
            pairs.append((pair[0], pair[1]))
    return pairs


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // _BLOCK + 1)


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = first.astype(np.float32), second.astype(np.float32)
    ab, aa, bb = (np.einsum("ij,ij->i", *pair) for pair in ((a, b), (a, a), (b, b)))
    return np.asarray(ab / np.sqrt(aa * bb + 1))


def same_takes(pairs: list[tuple[Clip, Clip]], run: Runner) -> list[bool]:
    """Say of each pair whether it is one take.

    A recording that is not seekable is decoded once, to set its clips aside as files.
    """
    seekable = cache(is_seekable)
    slow = {clip for clip in chain(*pairs) if clip.suffix and not seekable(clip.location)}
    store_folder().mkdir(parents=True, exist_ok=True)
    # In the store, which workers on other machines can reach.
    with TemporaryDirectory(prefix=".close-clips-", dir=store_folder()) as folder:
        ordered = sorted(slow, key=reading_order)
        work = partial(_set_aside, folder)
        files = in_batches(run, work, ordered, "cutting out", sections()) if slow else []
        aside = dict(zip(ordered, files, strict=True))
        jobs = [[(clip, aside.get(clip, clip)) for clip in pair] for pair in pairs]
        return in_batches(run, _compare, jobs, "comparing close clips")


def _set_aside(folder: str, clips: list[Clip]) -> list[Clip]:
    files = {clip: Clip(os.path.join(folder, f"{uuid4().hex}.wav")) for clip in clips}
    for clip, samples in _narrowed(clips):
        write_audio(Path(files[clip].location), samples, RATE, "FLOAT")
    return [*files.values()]


def _narrowed(clips: Iterable[Clip]) -> Iterator[tuple[Clip, Samples]]:
    for clip, audio in read_clips(clips):
        if not isinstance(audio, Audio):
            raise EmodscError(f"{clip.location} has changed meanwhile ({audio}). Run again.")
        yield clip, resample(audio.samples, audio.sample_rate, RATE)


def _compare(pairs: list[list[tuple[Clip, Clip]]]) -> list[bool]:
    """Each clip comes with where to read it."""
    alike = []
    for pair in pairs:
        sounds = dict(_narrowed(source for _, source in pair))
        (a, first), (b, second) = sorted(
            ((clip, sounds[source]) for clip, source in pair),
            key=lambda each: reading_order(each[0]),
        )
        lag = round(((b.start or 0) - (a.start or 0)) * RATE)
        if a.location == b.location and lag < len(first):
            alike.append(_is_same_sound(first, np.pad(second, (lag, 0))))
        else:
            alike.append(likeness((first, RATE), (second, RATE)) >= MIN_LIKENESS)
    return alike


def _is_same_sound(first: Samples, second: Samples) -> bool:
    """Clips that overlap in time, or one channel and its echo in another, are alike by nature."""
    length = max(len(first), len(second))
    difference = fix_length(first, length) - fix_length(second, length)
    return bool(difference @ difference <= _MAX_DIFFERENCE * (first @ first))
