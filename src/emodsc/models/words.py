"""Cutting an utterance into word-like pieces by its loudness."""

import numpy as np
from numpy.typing import NDArray

_RANGE_DB = 35
_MAX_GAP_MS, _MIN_WORD_MS, _MAX_WORD_MS = 50, 80, 600


def segment_words(level_db: NDArray[np.float32], hop_ms: float) -> list[tuple[int, int]]:
    """Return each word's first frame and the one after its last. There is at least one word."""
    shortest, longest = round(_MIN_WORD_MS / hop_ms), round(_MAX_WORD_MS / hop_ms)
    loud = np.flatnonzero(level_db >= level_db.max() - _RANGE_DB)
    runs = np.split(loud, np.flatnonzero((np.diff(loud) - 1) * hop_ms >= _MAX_GAP_MS) + 1)
    spans = [(int(run[0]), int(run[-1]) + 1) for run in runs if len(run)]
    waiting, words = [(start, stop) for start, stop in spans if stop - start >= shortest], []
    while waiting:
        start, stop = waiting.pop()
        if stop - start <= longest:
            words.append((start, stop))
        else:
            cut = start + shortest + int(level_db[start + shortest : stop - shortest + 1].argmin())
            waiting += [(start, cut), (cut, stop)]
    return sorted(words) or [(0, len(level_db))]
