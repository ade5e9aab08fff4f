"""The flows that the UI offers. fields.py describes their forms, where an empty field is None."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

from filelock import FileLock
from prefect import Flow, State, flow, runtime
from prefect.artifacts import create_markdown_artifact
from prefect.context import FlowRunContext
from prefect.logging.handlers import APILogWorker
from prefect.states import Completed, Failed

from emodsc.core.errors import EmodscError, suggest
from emodsc.core.text_tables import markdown_text
from emodsc.pipeline.attempts import attempt, ui_file
from emodsc.pipeline.init import git_identity
from emodsc.pipeline.params import load_params
from emodsc.pipeline.workspace import Workspace
from emodsc_flows.api import PAGES
from emodsc_flows.commands import Stopped, run_command

WORKSPACE = Workspace()
FORMS: dict[str, Flow[..., Any]] = {}
_FLUSH_S = 10


def _form(name: str) -> Callable[[Callable[..., str]], None]:
    """What the function returns, or the user's mistake, is the message of the run's last state."""

    def register(function: Callable[..., str]) -> None:
        @wraps(function)
        def ending(*arguments: Any, **fields: Any) -> State[Any]:
            try:
                # A run of a UI that was killed may still be tidying up.
                with FileLock(ui_file(WORKSPACE, "turn.lock")):
                    return Completed(message=function(*arguments, **fields))
            except (EmodscError, OSError) as error:
                return Failed(message=str(error))
            except Stopped:
                # Prefect would call it a crash. The UI knows why, and sets the state.
                APILogWorker.drain_all(_FLUSH_S)
                os._exit(0)

        FORMS[function.__name__] = flow(name=name, persist_result=False)(ending)

    return register


@_form("Download corpora")
def download_corpora(corpora: list[str] | None = None) -> str:
    """Fetch corpora into the store."""
    if corpora:
        run_command("emodsc", "download", "--", *corpora)
    else:
        with _attempt("", {}):
            run_command("dvc", "repro", "sources")
    return "The log says which corpora are in."


@_form("Build the data set")
def build_dataset(
    dataset: str,
    corpora: list[str] | None = None,
    split: str | None = None,
    balance: str | None = None,
) -> str:
    """Catalog, split, balance and audit, and draw the data card.

    Changes stay in params.yaml if the run succeeds.
    """
    if dataset not in (known := load_params(WORKSPACE.params).datasets):
        raise EmodscError(f"Unknown data set `{dataset}`. {suggest(dataset, known)}")
    values = {"corpora": corpora or None, "split.by": split, "balance.by": balance}
    with _attempt(f"datasets.{dataset}", values):
        run_command("dvc", "repro", "card")
    _show_dataset(dataset)
    return "The counts and the data card are under Artifacts."


@_form("Cache features")
def cache_features(trim: str | None = None) -> str:
    """Extract what the experiments need and the store lacks.

    Changes stay in params.yaml if the run succeeds.
    """
    from emodsc.report.summaries import shard_table

    with _attempt("trim", {"mode": trim}):
        run_command("dvc", "repro", "features")
    create_markdown_artifact(shard_table(WORKSPACE), "shards", "The cache, by feature")
    return "The shards are counted under Artifacts."


@_form("Run an experiment")
def run_experiment(
    experiment: str,
    epochs: int | None = None,
    learning_rate: float | None = None,
    seeds: int | None = None,
) -> str:
    """Train and score, save the result as a DVC experiment, and draw the results page.

    Changes stay in params.yaml if the run succeeds.
    """
    from emodsc.report.runs import note_scores, run_table, write_results_so_far
    from emodsc.report.summaries import metric_table

    dataset = load_params(WORKSPACE.params).experiment(experiment).dataset
    listed = list(range(seeds)) if seeds else None
    values = {"epochs": epochs, "learning_rate": learning_rate, "seeds": listed}
    # A retry has the id of the first try.
    tries = runtime.flow_run.run_count
    name = f"ui-{runtime.flow_run.id[-8:]}" + f"-{tries}" * (tries > 1)
    # While the score that this run replaces is still there.
    note_scores(WORKSPACE)
    with _attempt(f"experiments.{experiment}.train", values):
        targets = "card", f"evaluate@{experiment}"
        run_command("dvc", "exp", "run", f"--name={name}", *targets, **git_identity(WORKSPACE.root))
    rows = note_scores(WORKSPACE, f"{runtime.flow_run.name}, {name}", experiment)
    _show_dataset(dataset)
    scores = f"{run_table(rows[:1])}\n\n{metric_table(WORKSPACE, experiment)}"
    create_markdown_artifact(scores, "metrics", "This run's scores")
    create_markdown_artifact(run_table(rows), "runs", "All runs, with their settings")
    write_results_so_far(WORKSPACE)
    _link("results-page", "The results page", WORKSPACE.results_page)
    return f"Saved as the DVC experiment {name}. The scores and the pages are under Artifacts."


@contextmanager
def _attempt(place: str, values: Mapping[str, object]) -> Iterator[None]:
    context = FlowRunContext.get()
    submitted = context and context.flow_run and context.flow_run.created
    assert submitted
    keyed = {f"{place}.{key}": value for key, value in values.items()}
    with attempt(WORKSPACE, keyed, submitted.timestamp()):
        yield


def _show_dataset(name: str) -> None:
    from emodsc.report.summaries import count_table

    create_markdown_artifact(count_table(WORKSPACE, name), "counts", "Clips by class and split")
    _link("data-card", "The data card", WORKSPACE.card)


def _link(key: str, title: str, page: Path) -> None:
    """A server of the user's own cannot serve the page, and a browser follows no link to a file."""
    link = f"[{title}](/pages/{page.name})" if PAGES in os.environ else title
    create_markdown_artifact(f"{link} is at {markdown_text(page.as_uri())}", key, title)
