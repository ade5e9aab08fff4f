"""The `tune` and `train` stages, which keep their runs in the store and never repeat one.

Whatever needs torch is imported only once a run has to be fitted.
"""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from emodsc.core.code_digest import code_digest
from emodsc.core.errors import EmodscError, require_version
from emodsc.core.files import file_digest, read_json, write_json
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest
from emodsc.core.progress import Progress
from emodsc.corpora.base import Corpus
from emodsc.dataset.audit import audit
from emodsc.dataset.catalog import read_catalog
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import MARKS
from emodsc.evaluation.score import all_scores, headline_rows
from emodsc.inference.device import choose_precision, device_name
from emodsc.models.card import write_model_card
from emodsc.models.saved import Run
from emodsc.pipeline.evaluation import held_out_predictions
from emodsc.pipeline.finished_runs import keep_run, reuse_run, search_record
from emodsc.pipeline.model_check import write_with_check
from emodsc.pipeline.workspace import TUNED_VERSION, Workspace
from emodsc.store.index import Index
from emodsc.tasks.base import REPORTING
from emodsc.training.final import all_in_training, as_one_fold, calibrated, final_settings
from emodsc.training.settings import Experiment, adapted_protocol
from emodsc.training.summary import as_model

if TYPE_CHECKING:
    from emodsc.inference.rows import Rows
    from emodsc.training.loop import Checkpoint

log = logging.getLogger(__name__)


class _Runs:
    """An experiment's training and validation rows, and the keys of the runs on them."""

    def __init__(self, workspace: Workspace, name: str, experiment: Experiment) -> None:
        self._root, self._device = workspace.root, device_name(experiment.train.device)
        self.dataset = Dataset.read(workspace.dataset(experiment.dataset))
        audit(experiment.dataset, self.dataset.folds, self.dataset.split_by)
        self.index, self.folds = Index.read(workspace.index(name)), range(len(self.dataset.folds))
        self.experiment = experiment.on([each.feature for each in self.index.inputs])
        # A shard's name ends in its checksum, so these are the values, however they were made.
        inputs = [
            (each.padding, {v: [Path(p).name for p in paths] for v, paths in each.shards.items()})
            for each in self.index.inputs
        ]
        self.key = digest(
            file_digest(workspace.dataset(experiment.dataset)),
            inputs,
            self.index.views,
            code_digest("emodsc.training.fit:fit_run", *experiment.model.code, without=REPORTING),
            self._settings(self.experiment),
        )
        """Hashes what all runs depend on. The list of seeds is no part of it."""
        self._checkpoints = store_folder() / "checkpoints" / self.key

    @cached_property
    def rows(self) -> "Rows":
        from emodsc.inference.rows import Rows

        return Rows.of(self.dataset, self.index, self._root, ["train", "validation"])

    @cached_property
    def standardised_rows(self) -> "Rows":
        return self.rows.standardised()

    def fitted(
        self,
        chosen: Experiment,
        fold: int,
        seed: int,
        folder: Path,
        progress: Progress,
        standardised: bool = False,
    ) -> Run:
        """Put a run's weights in `folder`, from the store if it has them."""
        name = f"{'standardised ' * standardised}fold {fold}"
        how = code_digest("emodsc.inference.rows:Rows") if standardised else ""
        if run := reuse_run(key := self.run_key(chosen, name + how, seed), folder):
            log.info("%s: %s, seed %d is taken from the store", progress.what, name, seed)
            progress.total -= chosen.train.epochs
        else:
            from emodsc.training.fit import fit_run

            rows = self.standardised_rows if standardised else self.rows
            state = self.checkpoint(chosen, name + how, seed)
            run = keep_run(
                key, fit_run(chosen, rows, fold, seed, folder, progress, state, name), folder
            )
        return replace(run, **chosen.describe())

    def run_key(self, experiment: Experiment, fold: int | str, seed: int) -> str:
        """Hash all that one run depends on. `experiment` may have values from tuning."""
        return digest(self.key, self._settings(experiment), fold, seed)

    def _settings(self, experiment: Experiment) -> object:
        settings = experiment.describe()
        precision = choose_precision(self._device, experiment.train.precision)
        settings["train"] |= {"seeds": None, "device": self._device, "precision": precision}
        settings["model"] |= dict.fromkeys(experiment.model.not_in_key)
        return settings

    def checkpoint(self, experiment: Experiment, fold: int | str, seed: int) -> "Checkpoint":
        from emodsc.training.loop import Checkpoint

        return Checkpoint(self._checkpoints / f"{self.run_key(experiment, fold, seed)}.pt")

    def clear_checkpoints(self) -> None:
        shutil.rmtree(self._checkpoints, ignore_errors=True)


def tune_experiment(workspace: Workspace, name: str, experiment: Experiment) -> None:
    """Each fold has its own search, since one fold's validation speakers are another's test."""
    from emodsc.training.tune import Trial, propose

    tuning, runs, folds = experiment.tune, _Runs(workspace, name, experiment), {}
    assert tuning is not None
    validated = runs.dataset.folds.marks & MARKS["validation"]
    if empty := [fold for fold in runs.folds if not validated[fold].any()]:
        raise EmodscError(f"{name}: fold {empty[0]} has no validation clips to tune on.")
    for fold in runs.folds:
        settings = tuning.model_dump(exclude={"trials"})
        search = digest(runs.key, code_digest(propose, _try, without=REPORTING), settings, fold)
        record = search_record(search)
        trials: list[Trial] = read_json(record)[: tuning.trials] if record.exists() else []
        progress = Progress(name, (tuning.trials - len(trials)) * experiment.train.epochs)
        # Not one of `seeds`, so that the search is the same whichever those are.
        attempt = partial(_try, runs, fold, tuning.seed % 2**32, progress)
        while len(trials) < tuning.trials:
            values = propose(tuning, trials)
            # The sampler may repeat itself among a few choices.
            known = [trial["score"] for trial in trials if trial["values"] == values]
            found = known[0] if known else attempt(runs.experiment.with_values(values))
            trials.append({"values": values, "score": found})
            write_json(record, trials)
            runs.clear_checkpoints()
            log.info("%s: fold %d, trial %d: %s with %s", name, fold, len(trials), found, values)
        if not (scored := [trial for trial in trials if trial["score"] is not None]):
            raise EmodscError(f"{name}: no trial has a finite loss. Lower `learning_rate`.")
        best = max(scored, key=lambda trial: trial["score"])
        folds[fold] = {"best": best["values"], "trials": trials, "key": search}
    write_json(workspace.tuned(name), {"version": TUNED_VERSION, "folds": folds})


def _try(runs: _Runs, fold: int, seed: int, progress: Progress, trial: Experiment) -> float | None:
    from emodsc.training.fit import fit
    from emodsc.training.loop import Diverged, merit

    try:
        fitted = fit(trial, runs.rows, fold, seed, progress, runs.checkpoint(trial, fold, seed))
    except Diverged:
        return None
    return merit(fitted.best(trial.train.monitor), trial.train.monitor)[0]


def train_experiment(
    workspace: Workspace, name: str, experiment: Experiment, corpora: Sequence[Corpus] = ()
) -> None:
    """Fit a network for each fold and seed, and write the model's folder."""
    runs, folder = _Runs(workspace, name, experiment), workspace.model(name)
    experiment = runs.experiment
    by_fold, seeds = dict.fromkeys(runs.folds, experiment), experiment.train.seeds
    if experiment.tune:
        tuned = read_json(workspace.tuned(name))
        require_version(workspace.tuned(name), tuned.get("version"), TUNED_VERSION)
        by_fold = {n: experiment.with_values(tuned["folds"][str(n)]["best"]) for n in runs.folds}
    count = len(seeds) * (1 + (twins := experiment.adapt == "standardise"))
    progress = Progress(name, count * sum(each.train.epochs for each in by_fold.values()))
    plan = [(chosen, fold, seed) for (fold, chosen), seed in product(by_fold.items(), seeds)]
    finished = [runs.fitted(*each, folder, progress) for each in plan]
    standardised = [runs.fitted(*each, folder, progress, True) for each in plan if twins]
    inputs = [{"trim": each.trim, "feature": each.feature} for each in runs.index.inputs]
    heard, final = runs.dataset, None
    if experiment.final:
        heard, chosen = as_one_fold(heard), final_settings([*by_fold.values()], finished)
        final = calibrated(_fit_final(workspace, name, chosen, runs), chosen, finished)
    saved = as_model(heard, finished, inputs, read_catalog(workspace.catalog))
    credits = {each.name: (each.licence, each.citation) for each in corpora}
    saved = replace(saved, credits=credits, final=final, standardised=standardised)
    write_with_check(folder, saved, *experiment.model.code)
    # Test rows are read only now that the folds' weights are saved.
    predictions = headline_rows(runs.dataset, held_out_predictions(workspace, name, experiment))
    scores = all_scores(saved.task, predictions, "split", *["corpus"] * (len(corpora) > 1))
    adapted = experiment.adapt and adapted_protocol(saved.protocol, experiment.adapt)
    write_model_card(folder, name, saved, scores, adapted, experiment.card)
    runs.clear_checkpoints()


def _fit_final(workspace: Workspace, name: str, chosen: Experiment, runs: _Runs) -> Run:
    folder, seed = workspace.model(name), chosen.train.seeds[0]
    fold = code_digest(all_in_training, without=REPORTING)
    if not (run := reuse_run(key := runs.run_key(chosen, fold, seed), folder)):
        from emodsc.inference.rows import Rows
        from emodsc.training.fit import fit_run

        whole = all_in_training(runs.rows)
        # Or the folds' rows would be in memory beside them.
        del runs.rows
        rows = Rows.of(whole, runs.index, workspace.root, ["train"])
        progress, state = Progress(name, chosen.train.epochs), runs.checkpoint(chosen, fold, seed)
        run = fit_run(chosen, rows, 0, seed, folder, progress, state, "final")
        run = keep_run(key, run, folder)
    return replace(run, **chosen.describe())
