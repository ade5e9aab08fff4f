"""Optuna's choice of the next settings to try."""

from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from emodsc.core.hashing import rank
from emodsc.training.settings import Range, Tuning

Trial = dict[str, Any]
"""Its `values`, and its `score`, which is None if the loss was not finite."""


def propose(tuning: Tuning, trials: list[Trial]) -> dict[str, Any]:
    """The next values follow from the trials so far alone, so a resumed search repeats."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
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
