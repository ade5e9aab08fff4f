"""The `catalog` flow: read and check every file."""

import logging

from prefect import flow

from emodsc.config.params import load_params
from emodsc.dataset.catalog import catalog_corpus, corpus_summary, list_corpus, write_catalog
from emodsc.dataset.inspect import Measures, inspect_files
from emodsc.progress import Progress
from emodsc.workspace import Workspace
from emodsc_flows.pool import run_tasks

log = logging.getLogger("emodsc.catalog")
_FILES_PER_TASK = 500


@flow(name="catalog", persist_result=False)
def catalog_flow() -> None:
    workspace = Workspace()
    corpora = load_params(workspace.params).used_corpora()
    listings = [list_corpus(workspace, corpus) for corpus in corpora]
    batches = {}
    for corpus, listing in zip(corpora, listings, strict=True):
        files = [file.location for file, label in listing if not label.excluded]
        for start in range(0, len(files), _FILES_PER_TASK):
            batches[f"{corpus.name} from {start}"] = files[start : start + _FILES_PER_TASK]
    jobs = list(batches.values())
    progress = Progress("catalog", sum(map(len, jobs)))
    measured: dict[str, Measures] = {}
    for job, measures in zip(jobs, run_tasks(inspect_files, jobs, list(batches)), strict=True):
        measured.update(zip(job, measures, strict=True))
        progress.advance(len(job))
    frames = []
    for corpus, listing in zip(corpora, listings, strict=True):
        frames.append(catalog_corpus(corpus, listing, measured))
        log.info("%s", corpus_summary(corpus, frames[-1]))
    write_catalog(workspace.catalog, frames)
