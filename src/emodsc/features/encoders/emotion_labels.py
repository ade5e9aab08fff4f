"""Telling from an encoder's config.json that it was trained on emotions."""

import re
import unicodedata
from typing import Any

from emodsc.corpora.base import harmonise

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
