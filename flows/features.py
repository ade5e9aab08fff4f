"""The `features` flow: a task for each chunk of clips whose shards the store lacks."""

import logging

from prefect import flow

from emodsc.config.params import load_params
from emodsc.corpora.find import find_audio
from emodsc.pipeline.features import FeatureBuild
from emodsc.progress import Progress
from emodsc.store.job import run_job
from emodsc.workspace import Workspace
from emodsc_flows.pool import run_tasks

log = logging.getLogger("emodsc.features")


@flow(name="features", persist_result=False)
def features_flow() -> None:
    workspace = Workspace()
    corpora = load_params(workspace.params).used_corpora()
    files = (file for corpus in corpora for file in find_audio(workspace, corpus))
    build = FeatureBuild(workspace, {file.path: file.location for file in files})
    jobs = build.jobs()
    sizes = [sum(len(order.clips) for order in job) for job in jobs]
    progress, computed = Progress("features", sum(sizes)), 0
    finished = run_tasks(run_job, jobs, [job[0].stem for job in jobs])
    for size, done in zip(sizes, finished, strict=True):
        build.add(done.shards)
        computed += done.computed_rows
        progress.advance(size)
    log.info("features: %s shards, %s rows computed", f"{build.publish():,}", f"{computed:,}")
