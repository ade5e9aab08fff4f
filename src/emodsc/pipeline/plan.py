"""The `plan` stage: the features and views that the experiments need, and nothing else of them."""

from collections.abc import Callable
from typing import Any

from emodsc.augment.base import Transform, pinner
from emodsc.core.errors import Unavailable
from emodsc.core.hashing import digest
from emodsc.features.base import Feature
from emodsc.pipeline.params import Params
from emodsc.pipeline.workspace import Workspace
from emodsc.store.recipe import Recipe
from emodsc.training.settings import Experiment

VERSION = 2
Pinner = Callable[[Transform], Transform]


def need_of(params: Params, experiment: Experiment) -> str:
    """Name its entry in the plan. Experiments on the same rows share one, and leave it as it is."""
    views = sorted(view.name for view in params.views(experiment))
    return digest(experiment.dataset, experiment.inputs, views)[:16]


def make_plan(workspace: Workspace, params: Params, pin: Pinner | None = None) -> dict[str, Any]:
    pin_step, recipes, needs = pin or pinner(workspace), {}, {}
    distinct = {need_of(params, each): each for each in params.experiments.values()}
    for need, experiment in sorted(distinct.items()):
        views = sorted(params.views(experiment), key=lambda view: view.name)
        stored = {view.stored: tuple(map(pin_step, view.steps)) for view in views}
        inputs = []
        for feature in experiment.inputs:
            pinned = _pinned(workspace, params.feature(feature))
            own = [Recipe(params.trim, pinned, *view) for view in stored.items()]
            recipes.update({recipe.key: recipe.describe() for recipe in own})
            inputs.append({"name": feature, "recipes": [recipe.key for recipe in own]})
        needs[need] = {
            "dataset": experiment.dataset,
            "settings": params.input_settings(experiment),
            "inputs": inputs,
            "views": {view.name: view.describe() for view in views},
        }
    return {"version": VERSION, "recipes": dict(sorted(recipes.items())), "needs": needs}


def _pinned(workspace: Workspace, feature: Feature) -> Feature:
    try:
        return feature.pinned(workspace.user_file)
    except Unavailable:
        # The data sets and the card can do without it. The `features` stage says what is missing.
        return feature
