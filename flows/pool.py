"""Prefect tasks that wait on a pool of processes.

Prefect's own process runner starts Prefect in each worker, and is slower for it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import cast
from uuid import UUID

from prefect import task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE

from emodsc.core.workers import Job, Result, run_in_pool

_STEPS = 10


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

        bar = create_progress_artifact(0.0, description=names[0]) if len(names) > 1 else None
        for done, name in enumerate(names, 1):
            job(name)
            if bar and done * _STEPS // len(names) > (done - 1) * _STEPS // len(names):
                update_progress_artifact(cast(UUID, bar), 100 * done / len(names), name)
            yield finished.pop()
