"""A model's self-check, through the store. Working one out loads the features' code and torch."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats
from emodsc.core.code_digest import Root, code_digest
from emodsc.core.errors import EmodscError
from emodsc.core.files import read_json, replacing, write_json
from emodsc.core.hashing import digest
from emodsc.features.base import Feature
from emodsc.models.saved import SavedModel
from emodsc.pipeline.finished_runs import run_folder
from emodsc.store.recipe import Recipe


def write_with_check(folder: Path, saved: SavedModel, *model_code: Root) -> None:
    """Write model.json beside the weights in `folder`, whose runs must be in the store."""
    first = saved.predicting[0]
    recipes = [Recipe.create({**each, "view": "", "steps": []}).key for each in saved.inputs]
    code = code_digest("emodsc.inference.self_check:self_check", *model_code)
    record = run_folder(digest(first.checksum, first.model, recipes, code)) / "check.json"
    try:
        check = read_json(record)
    except (EmodscError, ValueError):
        from emodsc.inference.self_check import self_check

        check = self_check(saved, first.network(saved.task, folder / first.weights), _stored_row)
        write_json(record, check)
    replace(saved, check=check).write(folder)


def _stored_row(trim: Trim, feature: Feature) -> Floats:
    """Every model on this feature has the same, and an encoder would take seconds to load."""
    from emodsc.inference.self_check import check_row

    key = digest(Recipe(trim, feature, "", ()).key, code_digest(check_row))
    path = run_folder(key) / "row.npz"
    # Unlike NPY, NPZ has a checksum.
    with suppress(Exception), np.load(path) as stored:
        return np.asarray(stored["row"])
    row = check_row(trim, feature)
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, row=row)
    return row
