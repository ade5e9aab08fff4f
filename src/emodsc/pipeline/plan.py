"""The `plan` stage: the features and views that the experiments need, and nothing else of them."""

from typing import Any

from emodsc.config.params import Params
from emodsc.store.recipe import Recipe

VERSION = 1


def make_plan(params: Params) -> dict[str, Any]:
    recipes, experiments = {}, {}
    for name, experiment in sorted(params.experiments.items()):
        inputs = []
        for feature in experiment.inputs:
            keys = []
            for view in params.views(experiment):
                recipe = Recipe(params.trim, params.feature(feature), view, params.transform(view))
                recipes[recipe.key] = recipe.describe()
                keys.append(recipe.key)
            inputs.append({"name": feature, "recipes": keys})
        experiments[name] = {"dataset": experiment.dataset, "inputs": inputs}
    return {
        "version": VERSION,
        "recipes": dict(sorted(recipes.items())),
        "experiments": experiments,
    }
