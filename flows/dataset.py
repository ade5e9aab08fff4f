"""The `dataset` flow: harmonise, split, balance and audit each data set."""

import logging

from prefect import flow, task
from prefect.cache_policies import NO_CACHE

from emodsc.dataset.build import build_dataset
from emodsc.dataset.catalog import read_catalog
from emodsc.pipeline.stage import running
from emodsc.pipeline.workspace import Workspace

log = logging.getLogger("emodsc.dataset")


@flow(name="dataset", persist_result=False)
def dataset_flow() -> None:
    workspace = Workspace()
    catalog = read_catalog(workspace.catalog)

    @task(task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
    def build(name: str) -> None:
        dataset = build_dataset(name, catalog, params.datasets[name], workspace)
        dataset.write(workspace.dataset(name))
        for line in (dataset.summary(), *dataset.notes):
            log.info("%s: %s", name, line)

    with running(workspace, "dataset") as params:
        for name in params.datasets:
            build(name)
