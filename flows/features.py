"""The `features` flow: a task for each chunk of clips whose shards the store lacks."""

from prefect import flow

from emodsc.config.params import load_params
from emodsc.pipeline.features import build_features
from emodsc.workspace import Workspace
from emodsc_flows.pool import run_tasks


@flow(name="features", persist_result=False)
def features_flow() -> None:
    workspace = Workspace()
    build_features(workspace, load_params(workspace.params), run_tasks)
