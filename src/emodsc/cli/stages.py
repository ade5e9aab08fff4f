"""The commands that dvc.yaml runs."""

from functools import partial
from pkgutil import resolve_name

import typer

stage = typer.Typer(help="The stages of dvc.yaml. Run them through DVC.", no_args_is_help=True)


@stage.command()
def sources() -> None:
    """Check params.yaml, download missing corpora, and digest the audio and the code."""
    from emodsc.config.params import load_params
    from emodsc.pipeline.sources import write_sources
    from emodsc.workspace import Workspace

    workspace = Workspace()
    write_sources(workspace, load_params(workspace.params), partial(run_flow, "download"))


@stage.command()
def catalog() -> None:
    """Read and check every audio file."""
    run_flow("catalog")


@stage.command()
def dataset() -> None:
    """Label, split, balance and audit each data set."""
    run_flow("dataset")


@stage.command()
def plan() -> None:
    """List the features and views that the experiments need."""
    from emodsc.config.params import load_params
    from emodsc.files import write_json
    from emodsc.pipeline.plan import make_plan
    from emodsc.workspace import Workspace

    workspace = Workspace()
    write_json(workspace.plan, make_plan(workspace, load_params(workspace.params)))


@stage.command()
def features() -> None:
    """Trim, augment and extract whatever the store lacks."""
    run_flow("features")


@stage.command()
def tune(experiment: str) -> None:
    """Search an experiment's settings, if it has a `tune` section."""
    from emodsc.config.params import load_params
    from emodsc.training.tuned import write_tuned
    from emodsc.workspace import Workspace

    workspace = Workspace()
    if load_params(workspace.params).experiment(experiment).tune:
        _run_experiment("emodsc.training.tune:tune_experiment", experiment)
    else:
        write_tuned(workspace.tuned(experiment), {})


@stage.command()
def train(experiment: str) -> None:
    """Train an experiment's networks."""
    _run_experiment("emodsc.training.train:train_experiment", experiment, credits=True)


@stage.command()
def evaluate(experiment: str) -> None:
    """Score an experiment on validation and test."""
    _run_experiment("emodsc.evaluation.evaluate:evaluate_experiment", experiment)


@stage.command()
def card() -> None:
    """Write the data card."""
    from emodsc.config.params import load_params
    from emodsc.report.card import write_card
    from emodsc.workspace import Workspace

    workspace = Workspace()
    write_card(workspace, load_params(workspace.params))


@stage.command()
def report() -> None:
    """Write the results page."""
    from emodsc.config.params import load_params
    from emodsc.report.results import write_report
    from emodsc.workspace import Workspace

    workspace = Workspace()
    write_report(workspace, list(load_params(workspace.params).experiments))


def run_flow(name: str, *arguments: object) -> None:
    from emodsc_flows import api

    api.run_flow(name, *arguments)


def _run_experiment(function: str, name: str, *, credits: bool = False) -> None:
    from emodsc.config.params import load_params
    from emodsc.store.checksum import DamagedShard
    from emodsc.store.upkeep import discard
    from emodsc.workspace import Workspace

    workspace = Workspace()
    params = load_params(workspace.params)
    experiment = params.experiment(name)
    extra = [params.corpora_of(experiment)] if credits else []
    try:
        resolve_name(function)(workspace, name, experiment, *extra)
    except DamagedShard as error:
        discard(workspace, error.path)
        raise
