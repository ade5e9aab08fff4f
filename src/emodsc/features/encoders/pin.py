"""From an encoder's name to the exact files that it stands for."""

import re
from pathlib import Path

from emodsc.core.errors import EmodscError, require_extra
from emodsc.core.files import read_json
from emodsc.features.encoders import folders, hub
from emodsc.features.encoders.emotion_labels import names_emotions

FAMILIES = ("whisper", "wav2vec2", "wavlm", "hubert")
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def pin(encoder: str, revision: str, folder: Path, allow_emotion_model: bool) -> tuple[str, str]:
    """Return a revision that never changes, and a hash of its weights and settings.

    `folder` is where `encoder` is, if it is a path.
    """
    require_extra("embedding", "transformers")
    if folder.is_dir():
        revision = folders.register(folder)
        _check(encoder, folder, allow_emotion_model)
        return revision, revision
    if not _HUB_ID.fullmatch(encoder):
        raise EmodscError(f"embedding: {encoder} is no folder, and no Hugging Face id.")
    folder = hub.snapshot(encoder, revision)
    _check(encoder, folder, allow_emotion_model)
    return folder.name, hub.fingerprint(encoder, folder.name)


def _check(encoder: str, folder: Path, allow_emotion_model: bool) -> None:
    try:
        config = dict(read_json(folder / "config.json"))
    except (EmodscError, ValueError, TypeError):
        raise EmodscError(f"embedding: {encoder} has no readable config.json.") from None
    if (family := config.get("model_type")) not in FAMILIES:
        raise EmodscError(
            f"embedding: {encoder} is of the type `{family}`. Give one of: {', '.join(FAMILIES)}."
        )
    if names_emotions(config) and not allow_emotion_model:
        raise EmodscError(
            f"embedding: {encoder} was trained on emotion labels, perhaps of your test clips, "
            "which would inflate every score. Use the encoder that it started from. If it never "
            "heard your corpora, set `allow_emotion_model: true`."
        )
