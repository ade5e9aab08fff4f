"""The `plan` stage: the features and views that the experiments need, and nothing else of them."""

from collections.abc import Callable
from typing import Any

from emodsc.augment.base import Transform, pinner
from emodsc.core.errors import Unavailable
from emodsc.features.base import Feature
from emodsc.pipeline.params import Params
from emodsc.pipeline.workspace import Workspace
from emodsc.store.recipe import Recipe

VERSION = 1
Pinner = Callable[[Transform], Transform]


def make_plan(workspace: Workspace, params: Params, pin: Pinner | None = None) -> dict[str, Any]:
    pin_step, recipes, experiments = pin or pinner(workspace), {}, {}
    for name, experiment in sorted(params.experiments.items()):
        views = sorted(params.views(experiment), key=lambda view: view.name)
        stored = {view.stored: tuple(map(pin_step, view.steps)) for view in views}
        inputs = []
        for feature in experiment.inputs:
            pinned = _pinned(workspace, params.feature(feature))
            own = [Recipe(params.trim, pinned, *view) for view in stored.items()]
            recipes.update({recipe.key: recipe.describe() for recipe in own})
            inputs.append({"name": feature, "recipes": [recipe.key for recipe in own]})
        experiments[name] = {
            "dataset": experiment.dataset,
            "settings": params.input_settings(experiment),
            "inputs": inputs,
            "views": {view.name: view.describe() for view in views},
        }
    return {
        "version": VERSION,
        "recipes": dict(sorted(recipes.items())),
        "experiments": experiments,
    }


def _pinned(workspace: Workspace, feature: Feature) -> Feature:
    try:
        return feature.pinned(workspace.user_file)
    except Unavailable:
        # The data sets and the card can do without it. The `features` stage says what is missing.
        return feature
