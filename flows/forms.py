"""The flows that the UI offers. Prefect makes a form of each one's arguments and docstring.

The drop-downs list what params.yaml holds when this module is imported.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

from prefect import flow, runtime
from prefect.artifacts import create_markdown_artifact
from pydantic import Field

from emodsc.corpora.known import CORPORA, DOWNLOADS
from emodsc.pipeline.init import git_identity
from emodsc.pipeline.params import change_params, load_params
from emodsc.pipeline.workspace import Workspace
from emodsc.report.summaries import count_table, metric_table, shard_table
from emodsc_flows.through_dvc import run_command, turn

WORKSPACE = Workspace()
PARAMS = load_params(WORKSPACE.params)
DATASETS, EXPERIMENTS = list(PARAMS.datasets), list(PARAMS.experiments) or ["none"]

if TYPE_CHECKING:
    Downloadable = str
    AnyCorpus = str
    DatasetName = str
    ExperimentName = str
else:
    Downloadable = Literal[*DOWNLOADS]
    AnyCorpus = Literal[*CORPORA, *PARAMS.own_names()]
    DatasetName = Literal[*DATASETS]
    ExperimentName = Literal[*EXPERIMENTS]

KEEP = "as in params.yaml"
_Count = Annotated[int, Field(ge=0)]


@flow(name="Download corpora", persist_result=False)
def download_corpora(corpora: list[Downloadable] = []) -> None:  # noqa: B006
    """Fetch corpora into the store.

    Args:
        corpora: Leave it empty for those that params.yaml uses.
    """
    with turn(WORKSPACE):
        if corpora:
            run_command("emodsc", "download", *corpora)
        else:
            run_command("dvc", "repro", "sources")


@flow(name="Build the data set", persist_result=False)
def build_dataset(
    dataset: DatasetName = DATASETS[0],
    corpora: list[AnyCorpus] = [],  # noqa: B006
    split: Literal[
        "as in params.yaml", "speaker", "corpus", "matrix", "recording"
    ] = "as in params.yaml",
    balance: Literal["as in params.yaml", "undersample", "weights", "none"] = "as in params.yaml",
) -> None:
    """Catalog, split, balance and audit, and draw the data card. Changes stay in params.yaml.

    Args:
        dataset: The entry under `datasets` to change and show.
        corpora: Leave it empty for those in params.yaml.
        split: What test clips must not share with training. `recording` shares speakers.
        balance: How to even out the classes in training.
    """
    values = {"corpora": corpora, "split.by": split, "balance.by": balance}
    with turn(WORKSPACE):
        _change(f"datasets.{dataset}", values)
        run_command("dvc", "repro", "card")
        create_markdown_artifact(count_table(WORKSPACE, dataset), "counts")


@flow(name="Cache features", persist_result=False)
def cache_features(
    trim: Literal["as in params.yaml", "relative", "fixed", "none"] = "as in params.yaml",
) -> None:
    """Extract what the experiments need and the store lacks. Changes stay in params.yaml.

    Args:
        trim: Cut silence relative to each clip's own level, under a fixed level, or not at all.
    """
    with turn(WORKSPACE):
        _change("trim", {"mode": trim})
        run_command("dvc", "repro", "features")
        create_markdown_artifact(shard_table(WORKSPACE), "shards")


@flow(name="Run an experiment", persist_result=False)
def run_experiment(
    experiment: ExperimentName = EXPERIMENTS[0],
    epochs: _Count = 0,
    learning_rate: Annotated[float, Field(ge=0)] = 0,
    seeds: Annotated[int, Field(ge=0, le=100)] = 0,
) -> None:
    """Train and score, and save the result as a DVC experiment. Changes stay in params.yaml.

    Args:
        experiment: An entry under `experiments`.
        epochs: The most to train for. 0 keeps what params.yaml says.
        learning_rate: 0 keeps what params.yaml says.
        seeds: How many networks to train, from seed 0 up. 0 keeps what params.yaml says.
    """
    values = {"epochs": epochs, "learning_rate": learning_rate, "seeds": list(range(seeds))}
    with turn(WORKSPACE):
        dataset = load_params(WORKSPACE.params).experiment(experiment).dataset
        _change(f"experiments.{experiment}.train", values)
        name, target = f"--name=ui-{runtime.flow_run.id[-8:]}", f"evaluate@{experiment}"
        run_command("dvc", "exp", "run", name, target, **git_identity(WORKSPACE.root))
        create_markdown_artifact(count_table(WORKSPACE, dataset), "counts")
        create_markdown_artifact(metric_table(WORKSPACE, experiment), "metrics")


def _change(place: str, values: Mapping[str, object]) -> None:
    given = {f"{place}.{key}": value for key, value in values.items() if value and value != KEEP}
    change_params(WORKSPACE.params, given)
