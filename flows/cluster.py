"""Prefect tasks on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE

from emodsc.core.errors import EmodscError
from emodsc.core.workers import Job, Result

_CONNECT_TIMEOUT_S = 30


@task(task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def job(name: str, work: Callable[[], Result]) -> Result:
    return work()


def run_on_dask(
    address: str, work: Callable[[Job], Result], jobs: Sequence[Job], names: Sequence[str]
) -> Iterator[Result]:
    """With an address, a `Runner`. Dask gives the job of a worker that dies to another."""
    if not jobs:
        return
    try:
        from distributed import KilledWorker
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise EmodscError(
            "EMODSC_DASK_ADDRESS needs the `dask` extra. Install it, or unset the variable."
        ) from None
    runner = DaskTaskRunner(address=address, client_kwargs={"timeout": _CONNECT_TIMEOUT_S})
    try:
        with runner:
            # Bound, so that neither Prefect nor Dask walks through every clip.
            futures: list[Any] = [
                runner.submit(job, {"name": name, "work": partial(work, given)})
                for name, given in zip(names, jobs, strict=True)
            ]
            try:
                yield from (future.result() for future in futures)
            finally:
                for future in futures:
                    future.wrapped_future.cancel()
    except (KilledWorker, OSError) as error:
        raise EmodscError(f"Dask: {error}. Finished shards are kept: run again.") from None
