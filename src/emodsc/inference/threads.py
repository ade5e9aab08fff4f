"""An encoder is quicker with a batch on each core than with all cores on one batch."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import torch

from emodsc.core.workers import worker_count

Job = TypeVar("Job")
Result = TypeVar("Result")


def map_in_threads(work: Callable[[Job], Result], jobs: Iterator[Job]) -> Iterator[Result]:
    """Yield the results in order, taking only a few jobs ahead."""
    # The first runs alone. It may be the only one, and it loads what the others will share.
    yield from map(work, islice(jobs, 1))
    if not (second := list(islice(jobs, 1))):
        return
    allowed = torch.get_num_threads()
    threads = min(allowed, worker_count())
    pool = ThreadPoolExecutor(threads, initializer=_use_one_core)
    waiting: deque[Future[Result]] = deque()
    try:
        for job in chain(second, jobs):
            waiting.append(pool.submit(work, job))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)
    finally:
        pool.shutdown(cancel_futures=True)
        # Each thread has its own count, but new ones start with the last that was set.
        torch.set_num_threads(allowed)


def _use_one_core() -> None:
    # A thread's first call sets its count, which would undo the next line.
    torch.get_num_threads()
    torch.set_num_threads(1)
