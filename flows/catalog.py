"""The `catalog` flow: read and check every file."""

from prefect import flow

from emodsc.corpora.download.state import included
from emodsc.dataset.catalog import write_catalog
from emodsc.dataset.cataloguing import make_catalog
from emodsc.pipeline.stage import running
from emodsc.pipeline.workspace import Workspace
from emodsc_flows.runners import run_tasks


@flow(name="catalog", persist_result=False)
def catalog_flow() -> None:
    workspace = Workspace()
    with running(workspace, "catalog") as params:
        corpora = included(workspace, params.used_corpora())
        write_catalog(workspace.catalog, make_catalog(workspace, corpora, params.trim, run_tasks))
