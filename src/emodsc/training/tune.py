"""The `tune` stage: Optuna's search, scored on validation clips.

Each fold has a search of its own, since one fold's validation speakers are another's test.
"""

import logging
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from emodsc.core.code_digest import code_digest
from emodsc.core.errors import EmodscError
from emodsc.core.files import read_json, write_json
from emodsc.core.hashing import digest, rank
from emodsc.core.progress import Progress
from emodsc.pipeline.workspace import Workspace
from emodsc.store.finished_runs import search_record
from emodsc.training.checkpoint import clear_checkpoints
from emodsc.training.experiment import Experiment
from emodsc.training.loop import Diverged, score
from emodsc.training.runs import Runs
from emodsc.training.settings import Range, Tuning
from emodsc.training.tuned import write_tuned

log = logging.getLogger(__name__)

_Trial = dict[str, Any]


def tune_experiment(workspace: Workspace, name: str, experiment: Experiment) -> None:
    tuning, runs, folds = experiment.tune, Runs(workspace, name, experiment), {}
    assert tuning is not None
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    if empty := [fold for fold in runs.folds if not runs.rows.table(fold, "validation").height]:
        raise EmodscError(f"{name}: fold {empty[0]} has no validation clips to tune on.")
    for fold in runs.folds:
        settings = tuning.model_dump(exclude={"trials"})
        search = digest(runs.key, code_digest(tune_experiment), settings, fold)
        record = search_record(search)
        trials: list[_Trial] = read_json(record)[: tuning.trials] if record.exists() else []
        progress = Progress(name, (tuning.trials - len(trials)) * experiment.train.epochs)
        while len(trials) < tuning.trials:
            values = _propose(tuning, trials)
            # The sampler may repeat itself among a few choices.
            known = [trial["score"] for trial in trials if trial["values"] == values]
            found = (
                known[0] if known else _try(runs, experiment.with_values(values), fold, progress)
            )
            trials.append({"values": values, "score": found})
            write_json(record, trials)
            clear_checkpoints(runs.checkpoints)
            log.info(
                "%s: fold %d, trial %d scores %s with %s", name, fold, len(trials), found, values
            )
        if not (scored := [trial for trial in trials if trial["score"] is not None]):
            raise EmodscError(
                f"{name}: the loss is not finite in any trial. Lower `learning_rate`."
            )
        best = max(scored, key=lambda trial: trial["score"])
        folds[fold] = {"best": best["values"], "trials": trials, "key": search}
    write_tuned(workspace.tuned(name), folds)


def _try(runs: Runs, trial: Experiment, fold: int, progress: Progress) -> float | None:
    assert trial.tune is not None
    try:
        # Not one of `seeds`, so that the search is the same whichever those are.
        fitted = runs.fit(trial, fold, trial.tune.seed % 2**32, progress)
    except Diverged:
        return None
    return score(fitted.best(trial.train.monitor), trial.train.monitor)[0]


def _propose(tuning: Tuning, trials: list[_Trial]) -> dict[str, Any]:
    """The next values follow from the trials so far alone, so a resumed search repeats."""
    space = {key: _distribution(given) for key, given in sorted(tuning.space.items())}
    sampler = optuna.samplers.TPESampler(seed=rank(tuning.seed, len(trials)) % 2**32)
    study = optuna.create_study(sampler=sampler, direction="maximize")
    for trial in trials:
        value = -float("inf") if trial["score"] is None else trial["score"]
        past = optuna.trial.create_trial(params=trial["values"], distributions=space, value=value)
        study.add_trial(past)
    return dict(study.ask(space).params)


def _distribution(given: Range | list[Any]) -> BaseDistribution:
    if isinstance(given, list):
        return CategoricalDistribution(given)
    if isinstance(given.low, int) and isinstance(given.high, int):
        return IntDistribution(given.low, given.high, log=given.log)
    return FloatDistribution(given.low, given.high, log=given.log)
