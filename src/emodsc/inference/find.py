"""From a model's name to its folder: one on disk, the package's own, or one on the Hub."""

import re
from os import PathLike
from pathlib import Path

from emodsc.core.errors import EmodscError, Unavailable, first_line
from emodsc.features.registry import FEATURES
from emodsc.models.registry import MODELS
from emodsc.models.saved import SavedModel

GENERAL = Path(__file__).parents[1] / "models/general"
_HUB_ID = re.compile(r"(?P<name>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(@(?P<revision>[\w./-]+))?")
_WEIGHTS = re.compile(r"[\w-]+\.safetensors")


def find_model(name: str | PathLike[str]) -> Path:
    """Only a string can name anything but a folder, and a model on disk comes first."""
    if not isinstance(name, str) or Path(name, "model.json").is_file():
        return Path(name)
    if name == "general":
        return GENERAL
    hub = _HUB_ID.fullmatch(name)
    # A mistyped path must not fetch a stranger's model.
    if not hub or hub["owner"] == "models" or Path(hub["owner"]).exists():
        return Path(name)
    return _downloaded(hub["name"], hub["revision"])


def _downloaded(name: str, revision: str | None) -> Path:
    folder = _fetch(name, "model.json", revision)
    saved = SavedModel.read(folder)
    kinds = {run.model["model"] for run in (*saved.runs, *saved.predicting)} - {*MODELS.paths}
    kinds |= {each["feature"]["feature"] for each in saved.inputs} - {*FEATURES.paths}
    if kinds:
        raise EmodscError(
            f"{name} would import and run `{min(kinds)}`, which a model from Hugging Face may not. "
            "If you trust it, download it, and give its folder."
        )
    for run in saved.predicting:
        if not _WEIGHTS.fullmatch(run.weights):
            raise EmodscError(f"{name} names a file outside its folder: {run.weights}.")
        _fetch(name, run.weights, folder.name)
    _fetch(name, "README.md", folder.name)
    return folder


def _fetch(name: str, file: str, revision: str | None) -> Path:
    """Return its folder, which the Hub's cache names for the commit."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file, revision=revision)).parent
    except Exception as error:
        # The client raises its own errors, and those of its HTTP library, with no common base.
        raise Unavailable(
            f"{name} is no folder, and its {file} cannot be fetched from Hugging Face "
            f"({first_line(error)}). Give `general`, a folder such as models/probe, or the id of a "
            "repository that holds such a folder's files."
        ) from None
