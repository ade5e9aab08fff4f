"""Finding copies of one take: hashing proposes pairs, and their waveforms decide."""

from collections.abc import Sequence
from itertools import chain, groupby

import numpy as np

from emodsc.audio.clips import Audio, Clip, read_clips
from emodsc.audio.fingerprint import SIZE, likeness
from emodsc.core.errors import EmodscError

MIN_COSINE = 0.95
MIN_LIKENESS = 0.9
_TABLES, _BITS, _SHARED_BITS, _NEIGHBOURS = 24, 48, 12, 2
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
        for step in range(1, _NEIGHBOURS + 1):
            a, b = order[:-step], order[step:]
            near = (keys[a] ^ keys[b]) >> (_BITS - _SHARED_BITS) == 0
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


def compare_clips(pairs: list[tuple[Clip, Clip]]) -> list[bool]:
    """Neighbouring pairs from the same two recordings are read in one pass."""
    alike = []
    for _, group in groupby(pairs, lambda pair: [clip.location for clip in pair]):
        neighbours, sounds = list(group), {}
        for clip, audio in read_clips(chain(*neighbours)):
            if not isinstance(audio, Audio):
                raise EmodscError(f"{clip.location} has changed meanwhile ({audio}). Run again.")
            sounds[clip] = audio.samples, audio.sample_rate
        alike += [likeness(sounds[a], sounds[b]) >= MIN_LIKENESS for a, b in neighbours]
    return alike
