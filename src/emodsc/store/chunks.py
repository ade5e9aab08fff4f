"""Cutting a corpus into shards at places that its clips' ids decide."""

from collections.abc import Iterator, Sequence

import numpy as np

from emodsc.core.hashing import rank

MAX_WEIGHT = 512
"""A clip weighs its seconds plus one, so a chunk holds some 75 clips of ordinary length."""


def chunks(clip_ids: Sequence[str], durations: Sequence[float]) -> Iterator[slice]:
    """Cut each run that is too heavy before its lowest-ranked clip, and yield the runs in order.

    A cut depends only on the clips near it, so a new clip changes its own chunk, and at times
    the neighbours.
    """
    ranks = np.array([rank("shard", clip_id) for clip_id in clip_ids], np.uint64)
    weights = np.cumsum([0, *(round(seconds) + 1 for seconds in durations)])
    waiting = [(0, len(ranks))] if len(ranks) else []
    while waiting:
        start, stop = waiting.pop()
        if weights[stop] - weights[start] <= MAX_WEIGHT or stop - start == 1:
            yield slice(start, stop)
        else:
            cut = start + 1 + int(ranks[start + 1 : stop].argmin())
            waiting += [(cut, stop), (start, cut)]
