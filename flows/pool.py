"""Prefect tasks that wait on a pool of processes.

Prefect's own process runner starts Prefect in each worker, and is slower for it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from prefect import task
from prefect.cache_policies import NO_CACHE

from emodsc.workers import Job, Result, run_in_pool


def run_tasks(
    work: Callable[[Job], Result], jobs: Sequence[Job], names: Sequence[str]
) -> Iterator[Result]:
    """A `Runner` that shows each job as a task."""
    finished: list[Result] = []
    with closing(run_in_pool(work, jobs, names)) as results:
        # Takes and returns no data, since Prefect walks through every argument and result.
        @task(task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
        def job(name: str) -> None:
            finished.append(next(results))

        for name in names:
            job(name)
            yield finished.pop()
