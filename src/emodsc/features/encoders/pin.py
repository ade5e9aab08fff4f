"""From an encoder's name to its exact files, refusing one that was trained on emotions."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from emodsc.core.errors import EmodscError, require_extra
from emodsc.core.files import read_json
from emodsc.corpora.base import harmonise
from emodsc.features.encoders import folders, hub

FAMILIES = ("whisper", "wav2vec2", "wavlm", "hubert")
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
# Whole words and the usual abbreviations, or with `*` the start of a word. No accents.
_WORDS = """
    neu neut neutr* hap happ* ang anger* angr* sad sadn* fea fear* dis disg* sur surp* exc excit*
    fru frus* cal calm* joy* bor bored* contempt* anx* afraid amused upset stress* depress* emo*
    aro arous* val valence dom dominance act activation pleas* pos positiv* neg negativ*
    wut arger* aerger* freude trau* angst ekel langeweile uberrasch* colere joie peur degout trist*
    ira enojo enfado alegria felic* feliz miedo asco sorpresa rabbia gioia paura raiva medo
    гнев злость радость грусть печаль страх неитрал*
    生气 愤怒 开心 高兴 快乐 难过 悲伤 伤心 中性 中立
"""
_EMOTION = re.compile("|".join(word.replace("*", r"\w*") for word in _WORDS.split()))


def pin(encoder: str, revision: str, folder: Path, allow_emotion_model: bool) -> tuple[str, str]:
    """Return a revision that never changes, and a hash of its weights and settings.

    `folder` is where `encoder` is, if it is a path.
    """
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
    if family != "whisper":
        require_extra("embedding", "transformers")
    if names_emotions(config) and not allow_emotion_model:
        raise EmodscError(
            f"embedding: {encoder} was trained on emotion labels, perhaps of your test clips, "
            "which would inflate every score. Use the encoder that it started from. If it never "
            "heard your corpora, set `allow_emotion_model: true`."
        )


def names_emotions(config: dict[str, Any]) -> bool:
    """Lists of sounds, words or languages hold a few such words by chance, so the share counts."""
    if "emotion" in f"{config.get('architectures')} {config.get('finetuning_task')}".lower():
        return True
    numbered = dict(config.get("id2label") or {}).values()
    for labels in (list(map(str, numbered)), list(config.get("label2id") or ())):
        found = sum(any(map(_EMOTION.fullmatch, _words(label))) for label in labels)
        exact = {harmonise(label.lower()) for label in labels} - {None}
        if len(exact) > 1 or (found and found * 3 >= len(labels)):
            return True
    return False


def _words(label: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold()
    letters = (c for c in unicodedata.normalize("NFD", spaced) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+", "".join(letters))
