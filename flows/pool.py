"""Prefect tasks that hand their work to a pool of processes.

Prefect's own process runner starts Prefect in each worker, and is slower for it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE

from emodsc.workers import process_pool

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_tasks(
    work: Callable[[Job], Result], jobs: Sequence[Job], names: Sequence[str]
) -> Iterator[Result]:
    """Yield `work` of each job in order. The first failure cancels what has not started."""
    with process_pool() as pool:
        waiting = [pool.submit(work, job) for job in jobs]

        # Given only a number, since Prefect walks through every argument and result.
        @task(name=work.__name__, cache_policy=NO_CACHE, persist_result=False)
        def finish(number: int) -> None:
            waiting[number].result()

        for number, name in enumerate(names):
            finish.with_options(task_run_name=name)(number)
            yield waiting[number].result()
