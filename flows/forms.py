"""The flows that the UI offers. Prefect makes a form of each one's arguments and docstring.

The drop-downs list what params.yaml holds when this module is imported.
"""

import os
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Literal

from filelock import FileLock
from prefect import flow, get_run_logger, runtime
from prefect.artifacts import create_markdown_artifact
from pydantic import Field

from emodsc.core.errors import EmodscError
from emodsc.corpora.known import CORPORA, DOWNLOADS
from emodsc.pipeline.init import git_identity
from emodsc.pipeline.params import change_params, load_params
from emodsc.pipeline.workspace import Workspace
from emodsc.report.summaries import count_table, metric_table, shard_table
from emodsc_flows.api import PARENT_RUN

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
    AnyCorpus = Literal[*CORPORA, *PARAMS.recipes()]
    DatasetName = Literal[*DATASETS]
    ExperimentName = Literal[*EXPERIMENTS]

KEEP = "as in params.yaml"
_GRACE_S = 10
_Count = Annotated[int, Field(ge=0)]


@flow(name="Download corpora", persist_result=False)
def download_corpora(corpora: list[Downloadable] = []) -> None:  # noqa: B006
    """Fetch corpora into the store.

    Args:
        corpora: Leave it empty for those that params.yaml uses.
    """
    with _turn():
        if corpora:
            _run_command("emodsc", "download", *corpora)
        else:
            _run_command("dvc", "repro", "sources")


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
    with _turn():
        _change(f"datasets.{dataset}", values)
        _run_command("dvc", "repro", "card")
        create_markdown_artifact(count_table(WORKSPACE, dataset), "counts")


@flow(name="Cache features", persist_result=False)
def cache_features(
    trim: Literal["as in params.yaml", "relative", "fixed", "none"] = "as in params.yaml",
) -> None:
    """Extract what the experiments need and the store lacks. Changes stay in params.yaml.

    Args:
        trim: Cut silence relative to each clip's own level, under a fixed level, or not at all.
    """
    with _turn():
        _change("trim", {"mode": trim})
        _run_command("dvc", "repro", "features")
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
    with _turn():
        dataset = load_params(WORKSPACE.params).experiment(experiment).dataset
        _change(f"experiments.{experiment}.train", values)
        name, target = f"--name=ui-{runtime.flow_run.id[-8:]}", f"evaluate@{experiment}"
        _run_command("dvc", "exp", "run", name, target, **git_identity(WORKSPACE.root))
        create_markdown_artifact(count_table(WORKSPACE, dataset), "counts")
        create_markdown_artifact(metric_table(WORKSPACE, experiment), "metrics")


def _change(place: str, values: Mapping[str, object]) -> None:
    given = {f"{place}.{key}": value for key, value in values.items() if value and value != KEEP}
    change_params(WORKSPACE.params, given)


@contextmanager
def _turn() -> Iterator[None]:
    """DVC's own lock does not cover params.yaml, which a run may change first."""
    (WORKSPACE.root / ".dvc/tmp").mkdir(exist_ok=True)
    with FileLock(WORKSPACE.root / ".dvc/tmp/emodsc-ui.lock"):
        yield


def _run_command(module: str, *arguments: str, **variables: str) -> None:
    """No shell is involved. The command's own flows show as children of this one."""
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith("PREFECT__")},
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
        "PYTHONUNBUFFERED": "1",
        PARENT_RUN: runtime.flow_run.id,
        **variables,
    }
    log, errors = get_run_logger(), []
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    )
    assert process.stdout is not None
    try:
        for line in filter(None, map(str.strip, process.stdout)):
            log.info("%s", line)
            errors += [line] if line.lower().startswith("error:") else []
        process.wait()
    finally:
        if process.poll() is None:
            _stop(process)
    if process.returncode:
        raise EmodscError(errors[0] if errors else f"{module} failed. See the log.")


def _stop(process: subprocess.Popen[str]) -> None:
    """End the whole group: first as Ctrl-C does, so that DVC releases its locks."""
    for ending in (signal.SIGINT, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, ending)
            process.wait(_GRACE_S)
