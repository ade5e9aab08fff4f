"""Refusing to work on inputs that were made under other settings than params.yaml's.

`dvc repro --single-item` skips the earlier stages, and an edit may come after they have run.
Only settings are compared, so a clone needs neither the audio nor the same libraries.
"""

from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from typing import Any

from emodsc.audio.trim import Trim
from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest, read_json
from emodsc.dataset.settings import DatasetSettings
from emodsc.pipeline.lock import Lock
from emodsc.pipeline.params import Params
from emodsc.pipeline.plan import need_of
from emodsc.pipeline.workspace import Workspace
from emodsc.store.index import Index
from emodsc.tasks.kinds import Kind, kind_of
from emodsc.training.settings import Experiment

_rows_of = attrgetter("inputs", "augment")


def require_current(workspace: Workspace, params: Params, kind: str, name: str) -> None:
    """Check all that comes before the stage `kind` of the experiment `name`."""
    lock, experiment = Lock(workspace.root), params.experiment(name)
    if changed := [*_data_changes(workspace, params, name, lock)]:
        raise EmodscError(
            f"{name}: its data set and features are out of date, since {changed[0]} has changed. "
            "Run `dvc repro`, which needs the audio, or undo the change."
        )
    earlier = ["tune"] * (kind != "tune" and bool(experiment.tune))
    earlier += ["train"] * (kind == "evaluate")
    inputs = [workspace.dataset(experiment.dataset), workspace.index(name), workspace.tuned(name)]
    task = kind_of(params.datasets[experiment.dataset].targets)
    for place, each in enumerate(earlier):
        stage, key = f"{each}@{name}", f"experiments.{name}"
        changed = [str(p.relative_to(workspace.root)) for p in lock.changed_inputs(stage, inputs)]
        then = lock.param(stage, key)
        if then and not _same_experiment(then, experiment, each, task):
            changed.append(f"`{key}`")
        if changed:
            stages = " ".join(f"{later}@{name}" for later in (*earlier[place:], kind))
            raise EmodscError(
                f"{stage} is out of date, since {changed[0]} has changed. "
                f"Run `dvc repro`, or `dvc repro --single-item {stages}`."
            )


def changed_since_scored(
    workspace: Workspace, params: Params, name: str, lock: Lock
) -> Iterator[str]:
    """Yield what puts an experiment's scores out of date. In a fresh clone only dvc.lock tells."""
    experiment, key = params.experiment(name), f"experiments.{name}"
    dataset, train = params.datasets[experiment.dataset], f"train@{name}"
    if (then := lock.param(train, key)) and not (
        _same_experiment(then, experiment, "train", kind_of(dataset.targets))
        and _rows_of(Experiment.model_validate(then)) == _rows_of(experiment)
    ):
        yield f"`{key}`"
    yield from _dataset_change(params, experiment.dataset, lock)
    if workspace.index(name).exists():
        yield from _data_changes(workspace, params, name, lock)
    if (source := workspace.source("dataset")).exists():
        for table, before in read_json(source).get("files", {}).items():
            is_own = table in (dataset.balance.clips, dataset.corrections)
            if is_own and file_digest(workspace.user_file(table)) != before:
                yield table
    inputs = [workspace.dataset(experiment.dataset), workspace.index(name), workspace.tuned(name)]
    for path in lock.changed_inputs(train, inputs):
        yield str(path.relative_to(workspace.root))
    scored = {each["md5"] for each in lock.stages.get(f"evaluate@{name}", {}).get("deps", ())}
    for model in lock.stages.get(train, {}).get("outs", ()):
        if model["md5"] not in scored:
            yield model["path"]


def _data_changes(workspace: Workspace, params: Params, name: str, lock: Lock) -> Iterator[str]:
    experiment, index = params.experiment(name), Index.read(workspace.index(name))
    dataset = params.datasets[experiment.dataset]
    if index.dataset != experiment.dataset:
        yield f"`experiments.{name}.dataset`"
    yield from _dataset_change(params, experiment.dataset, lock)
    if set(index.views) != {view.name for view in params.views(experiment)}:
        yield f"`experiments.{name}.augment`"
    if tuple(each.name for each in index.inputs) != experiment.inputs:
        yield f"`experiments.{name}.features`"
    source = workspace.source("catalog")
    catalogued = read_json(source) if source.exists() else {}
    trims = [index.inputs[0].trim, catalogued.get("trim", params.trim)]
    if any(Trim.model_validate(each).model_dump() != params.trim.model_dump() for each in trims):
        yield "`trim`"
    for corpus, options in catalogued.get("corpora", {}).items():
        if corpus in dataset.corpora and options != params.clip_settings(corpus):
            yield f"`corpora.{corpus}`"
    plan = read_json(workspace.plan) if workspace.plan.exists() else {}
    # Version 1 had an entry for each experiment.
    by_name = plan.get("experiments", {}).get(name)
    if planned := plan.get("needs", {}).get(need_of(params, experiment), by_name):
        asked = params.input_settings(experiment)
        yield from (f"`{k}`" for k, v in planned.get("settings", {}).items() if asked.get(k) != v)
        folders = {
            shard.rpartition("/")[0]
            for each in index.inputs
            for shards in each.shards.values()
            for shard in shards
        }
        keys = [key for each in planned["inputs"] for key in each["recipes"]]
        masks = {view: each["mask"] for view, each in index.views.items()}
        if masks != {view: each["mask"] for view, each in planned["views"].items()} or not all(
            any(folder.endswith(key) for folder in folders) for key in keys
        ):
            yield "the plan"


def _dataset_change(params: Params, name: str, lock: Lock) -> Iterator[str]:
    then = (lock.param("dataset", "datasets") or {}).get(name)
    if then and not _same_dataset(then, params.datasets[name]):
        yield f"`datasets.{name}`"


def _same_dataset(then: Any, now: DatasetSettings) -> bool:
    with suppress(ValueError):
        return DatasetSettings.model_validate(then).model_dump() == now.model_dump()
    return False


def _same_experiment(then: Any, now: Experiment, kind: str, task: Kind) -> bool:
    """Tuned values serve any `train` section, and a model is scored on any device."""
    with suppress(ValueError):
        before, after = Experiment.model_validate(then).suited_to(task).settings(), now.settings()
        for each in (before, after):
            each["train"] = kind == "train" and each["train"] | {"device": None}
        return before == after
    return False
