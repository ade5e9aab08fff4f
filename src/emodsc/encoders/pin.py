"""From an encoder's name to the exact files that it stands for."""

import re
from functools import cache
from pathlib import Path

from emodsc.corpora.base import harmonise
from emodsc.encoders import folders
from emodsc.errors import EmodscError, Unavailable, first_line, require_extra
from emodsc.files import read_json

FAMILIES = ("whisper", "wav2vec2", "wavlm", "hubert")
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def pin(encoder: str, revision: str, folder: Path, allow_emotion_model: bool) -> str:
    """Return a revision that never changes. `folder` is where `encoder` is, if it is a path."""
    require_extra("embedding", "transformers")
    if folder.is_dir():
        revision = folders.register(folder)
    elif _HUB_ID.fullmatch(encoder):
        folder = _snapshot(encoder, revision)
        revision = folder.name
    else:
        raise EmodscError(f"embedding: {encoder} is no folder, and no Hugging Face id.")
    _check(encoder, folder, allow_emotion_model)
    return revision


@cache
def _snapshot(name: str, revision: str) -> Path:
    """Fetch config.json alone, into a folder that the Hub's cache names for its commit."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision)).parent
    except Exception as error:
        # The client raises its own errors, and those of its HTTP library, with no common base.
        raise Unavailable(
            f"embedding: {name} is no folder, and its revision `{revision}` cannot be fetched "
            f"from Hugging Face ({first_line(error)}). Check the name and the network, or download "
            "it elsewhere and set `features.embedding.encoder` to its folder."
        ) from None


def _check(encoder: str, folder: Path, allow_emotion_model: bool) -> None:
    try:
        config = dict(read_json(folder / "config.json"))
    except (EmodscError, ValueError, TypeError):
        raise EmodscError(f"embedding: {encoder} has no readable config.json.") from None
    if (family := config.get("model_type")) not in FAMILIES:
        raise EmodscError(
            f"embedding: {encoder} is of the type `{family}`. Give one of: {', '.join(FAMILIES)}."
        )
    labels = (config.get("id2label") or {}).values()
    emotions = {harmonise(str(label).lower()) for label in labels} - {None}
    if len(emotions) > 1 and not allow_emotion_model:
        raise EmodscError(
            f"embedding: {encoder} was trained on emotion labels, perhaps of your test clips, "
            "which would inflate every score. Use the encoder that it started from. If it never "
            "heard your corpora, set `allow_emotion_model: true`."
        )
