"""A pool of processes, one for each core."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from itertools import groupby
from typing import Any, Protocol, TypeVar

from emodsc.core.errors import EmodscError
from emodsc.core.progress import Progress

Job = TypeVar("Job")
Result = TypeVar("Result")
_BATCH = 400
_IDLE_S = 60
# Without these glibc returns each clip's arrays to the system, and faults them in again.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def worker_count() -> int:
    """Return `EMODSC_WORKERS`, or the cores that this process may use."""
    chosen = os.environ.get("EMODSC_WORKERS")
    if not chosen:
        # It knows a container's quota. Not at the top: it loads numpy, which a worker must do
        # after it has set its limits.
        from joblib import cpu_count

        return int(cpu_count())
    if not chosen.isdecimal() or int(chosen) < 1:
        raise EmodscError(f"EMODSC_WORKERS is {chosen!r}. Set it to a whole number, 1 or more.")
    return int(chosen)


@contextmanager
def _process_pool(modules: Sequence[str] = ()) -> Iterator[ProcessPoolExecutor]:
    os.environ.update(_MALLOC | dict(os.environ))
    # Forking is unsafe once Prefect's threads run.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(worker_count(), context, _start_worker, (modules,))
    try:
        with _deaths_explained():
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _deaths_explained() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool:
        raise EmodscError(
            "A worker process died, perhaps for lack of memory. Finished work is kept: "
            "run again, with a lower EMODSC_WORKERS if it happens twice."
        ) from None


def _start_worker(modules: Sequence[str]) -> None:
    # One thread each: the workers already fill the cores, and sums then keep one order.
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    for module in modules:
        import_module(module)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class Runner(Protocol):
    """Yields `work` of each job in order. It is how a flow lends its tasks to the library."""

    def __call__(
        self, work: Callable[[Job], Result], jobs: Sequence[Job], names: Sequence[str]
    ) -> Iterator[Result]: ...


def run_in_pool(
    work: Callable[[Job], Result], jobs: Sequence[Job], names: Sequence[str]
) -> Generator[Result, None, None]:
    """A `Runner`. The first failure cancels what has not started."""
    with _process_pool() as pool:
        yield from pool.map(work, jobs)


@contextmanager
def pool_runner(*modules: str) -> Iterator[Runner]:
    """Yield a `Runner` whose workers last from call to call, and import `modules` at once."""
    with _process_pool(modules) as pool:
        for _ in range(worker_count()):
            pool.submit(int)
        yield lambda work, jobs, names: pool.map(work, jobs)


def in_batches(
    run: Runner,
    work: Callable[[list[Job]], list[Result]],
    items: list[Job],
    what: str,
    together: Callable[[Job], object] | None = None,
) -> list[Result]:
    """Return `work` of all the items, which it is given some hundreds at a time.

    Neighbours that have the same value of `together` stay in one batch.
    """
    batches: list[list[Job]] = []
    for _, neighbours in groupby(items, together):
        if not batches or len(batches[-1]) >= _BATCH:
            batches.append([])
        batches[-1] += neighbours
    progress, results = Progress(what, len(items)), []
    for done in run(work, batches, [f"{what}, part {n + 1}" for n in range(len(batches))]):
        results += done
        progress.advance(len(done))
    return results


def run_in_kept_pool(
    work: Callable[[Job], Result], jobs: Sequence[Job], names: Sequence[str]
) -> Iterator[Result]:
    """A `Runner` for scripts and notebooks, whose workers keep their encoders from call to call."""
    with _deaths_explained():
        try:
            # A worker inherits these once, as it starts.
            inherited = os.getcwd(), os.environ.get("EMODSC_STORE"), *sys.path
            yield from _kept_pool(worker_count(), inherited).map(work, jobs) if jobs else ()
        except BrokenProcessPool:
            _kept_pool.cache_clear()
            raise


@lru_cache(1)
def _kept_pool(workers: int, inherited: object) -> Any:
    """Unlike Python's own, loky's workers do not run the user's script again."""
    from joblib.externals import loky

    limits = dict.fromkeys(_THREAD_LIMITS, "1") | _MALLOC
    return loky.ProcessPoolExecutor(workers, timeout=_IDLE_S, initializer=_may_grow, env=limits)


def _may_grow() -> None:
    """loky would take an encoder's weights for a leak, and restart the worker with a warning."""
    from joblib.externals.loky import process_executor

    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
