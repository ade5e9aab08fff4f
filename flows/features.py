"""The `features` flow: a task for each chunk of clips whose shards the store lacks."""

import os
from functools import partial

from prefect import flow

from emodsc.pipeline.features import build_features
from emodsc.pipeline.stage import running
from emodsc.pipeline.workspace import Workspace
from emodsc_flows.runners import run_on_dask, run_tasks


@flow(name="features", persist_result=False)
def features_flow() -> None:
    workspace = Workspace()
    # Not in params.yaml, since it changes no result and must make nothing stale.
    address = os.environ.get("EMODSC_DASK_ADDRESS")
    run = partial(run_on_dask, address) if address else run_tasks
    with running(workspace, "features") as params:
        build_features(workspace, params, run, "cpu" if address else "auto")
