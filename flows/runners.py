"""Where Prefect's runs happen: on a pool of processes, on Dask, or under another process's flow."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, cast
from uuid import UUID

from prefect import Flow, Task, get_client, task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.flow_engine import run_flow
from prefect.states import Pending
from prefect.utilities.callables import get_call_parameters

from emodsc.core.errors import EmodscError
from emodsc.core.workers import Job, Result, run_in_pool

_STEPS = 10
_CONNECT_TIMEOUT_S = 30


def run_tasks(
    work: Callable[[Job], Result], jobs: Sequence[Job], names: Sequence[str]
) -> Iterator[Result]:
    """A `Runner` that shows each job as a task, which waits on a pool of processes.

    Prefect's own process runner starts Prefect in each worker, and is slower for it.
    """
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


@task(name="job", task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def _dask_job(name: str, work: Callable[[], Result]) -> Result:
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
                runner.submit(_dask_job, {"name": name, "work": partial(work, given)})
                for name, given in zip(names, jobs, strict=True)
            ]
            try:
                yield from (future.result() for future in futures)
            finally:
                for future in futures:
                    future.wrapped_future.cancel()
    except (KilledWorker, OSError) as error:
        raise EmodscError(f"Dask: {error}. Finished shards are kept: run again.") from None


def run_as_child(flow: Flow[..., Any], arguments: tuple[object, ...], parent: str) -> None:
    """Prefect knows a child by a task run in its parent that stands for it."""
    parameters = get_call_parameters(flow.fn, arguments, {})
    with get_client(sync_client=True) as client:
        stand_in = client.create_task_run(
            Task(flow.fn, name=flow.name), uuid.UUID(parent), uuid.uuid4().hex, state=Pending()
        )
        run = client.create_flow_run(
            flow, flow.name, parameters, parent_task_run_id=stand_in.id, state=Pending()
        )
    run_flow(flow, run, parameters)
