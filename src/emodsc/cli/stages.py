"""The commands that dvc.yaml runs."""

import gc
from contextlib import nullcontext, suppress
from functools import partial
from pkgutil import resolve_name

import typer

from emodsc.pipeline.last_good import keeping_model, keeping_outputs

stage = typer.Typer(help="The stages of dvc.yaml. Run them through DVC.", no_args_is_help=True)
_USUAL_THRESHOLDS = gc.get_threshold()


@stage.callback()
def _start() -> None:
    # Imports and digests make millions of objects, and little garbage.
    gc.set_threshold(100_000)


@stage.command()
@keeping_outputs()
def sources() -> None:
    """Check params.yaml, download missing corpora, and digest the audio and the code."""
    from emodsc.pipeline.params import load_params
    from emodsc.pipeline.sources import write_sources
    from emodsc.pipeline.workspace import Workspace

    workspace = Workspace()
    write_sources(workspace, load_params(workspace.params), partial(run_flow, "download"))


@stage.command()
@keeping_outputs()
def catalog() -> None:
    """Read and check every audio file."""
    run_flow("catalog")


@stage.command()
@keeping_outputs()
def dataset() -> None:
    """Label, split, balance and audit each data set."""
    run_flow("dataset")


@stage.command()
@keeping_outputs()
def plan() -> None:
    """List the features and views that the experiments need."""
    from emodsc.core.files import write_json
    from emodsc.pipeline.plan import make_plan
    from emodsc.pipeline.stage import running
    from emodsc.pipeline.workspace import Workspace

    with running(workspace := Workspace(), "plan") as params:
        write_json(workspace.plan, make_plan(workspace, params))


@stage.command()
@keeping_outputs()
def features() -> None:
    """Trim, augment and extract whatever the store lacks."""
    from emodsc.pipeline.features import NeedsWorkers, build_features
    from emodsc.pipeline.stage import running
    from emodsc.pipeline.workspace import Workspace

    # Prefect takes seconds to start, and is not needed to link what the store has.
    with suppress(NeedsWorkers), running(workspace := Workspace(), "features") as params:
        build_features(workspace, params, None)
        return
    run_flow("features")


@stage.command()
@keeping_outputs()
def tune(experiment: str) -> None:
    """Search an experiment's settings, if it has a `tune` section."""
    _run_experiment("tune", "emodsc.pipeline.training:tune_experiment", experiment)


@stage.command()
@keeping_outputs()
def train(experiment: str) -> None:
    """Train an experiment's networks."""
    _run_experiment("train", "emodsc.pipeline.training:train_experiment", experiment)


@stage.command()
@keeping_outputs()
def evaluate(experiment: str) -> None:
    """Score an experiment on validation and test."""
    _run_experiment("evaluate", "emodsc.pipeline.evaluation:evaluate_experiment", experiment)


@stage.command()
@keeping_outputs()
def card() -> None:
    """Write the data card."""
    from emodsc.pipeline.stage import running
    from emodsc.pipeline.workspace import Workspace
    from emodsc.report.card import write_card

    with running(workspace := Workspace(), "card") as params:
        write_card(workspace, params)


@stage.command()
@keeping_outputs()
def report() -> None:
    """Write the results page."""
    from emodsc.pipeline.stage import running
    from emodsc.pipeline.workspace import Workspace
    from emodsc.report.results import write_report

    with running(workspace := Workspace(), "report") as params:
        write_report(workspace, params)


def run_flow(name: str, *arguments: object) -> None:
    from emodsc_flows import api

    api.run_flow(name, *arguments)


def _run_experiment(kind: str, function: str, name: str) -> None:
    from emodsc.core.files import write_json
    from emodsc.pipeline.stage import running
    from emodsc.pipeline.workspace import TUNED_VERSION, Workspace

    with running(workspace := Workspace(), kind, name) as params:
        experiment = params.experiment(name)
        if kind == "tune" and not experiment.tune:
            write_json(workspace.tuned(name), {"version": TUNED_VERSION, "folds": {}})
            return
        from emodsc.pipeline.upstream import require_current
        from emodsc.store.repair import discard
        from emodsc.store.shard import DamagedShard

        require_current(workspace, params, kind, name)
        extra = [params.corpora_of(experiment)] if kind == "train" else []
        place = keeping_model(workspace, name) if kind == "train" else nullcontext(workspace)
        if experiment.model.fitted_by != "solving":
            # Each step's garbage may hold large tensors.
            gc.set_threshold(*_USUAL_THRESHOLDS)
        try:
            with place as written:
                resolve_name(function)(written, name, experiment, *extra)
        except DamagedShard as error:
            discard(workspace, error.path)
            raise
