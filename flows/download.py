"""The `download` flow: a task for each archive, or each batch of single files."""

from functools import partial

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import ThreadPoolTaskRunner

from emodsc.corpora.download.fetch import announce, download_collection
from emodsc.corpora.download.transfer import Part
from emodsc.pipeline.params import load_params_if_any
from emodsc.pipeline.workspace import Workspace

# Enough to hide each request's delay, and few enough to stay near the owners' rate limits.
_CONNECTIONS = 4


@flow(name="download", persist_result=False)
def download_flow(names: list[str]) -> None:
    params = load_params_if_any(Workspace().params)
    collections = list(map(params.collection, names))
    announce(collections)
    for each in collections:
        download_collection(each, partial(_fetch_parts, each.name))


def _fetch_parts(name: str, parts: list[Part]) -> None:
    failures: list[Exception] = []

    @task(task_run_name=f"{name} {{number}}", cache_policy=NO_CACHE, persist_result=False)
    def fetch(number: int) -> None:
        if failures:
            raise failures[0]
        try:
            parts[number]()
        except Exception as error:
            failures.append(error)
            raise

    with ThreadPoolTaskRunner[None](_CONNECTIONS) as runner:
        futures = [runner.submit(fetch, {"number": number}) for number in range(len(parts))]
        for future in futures:
            future.wait()
        for future in futures:
            future.result()
