"""The README.md in a model's folder."""

from pathlib import Path
from typing import Any

from emodsc.core.files import replacing
from emodsc.core.text_tables import markdown_table, markdown_text
from emodsc.models.saved import SavedModel

USAGE = "Use it with `emodsc predict THIS_FOLDER AUDIO`, or `emodsc.load_model`."
_FINAL = "These are the scores of the folds' networks. The one that predicts learnt from all clips."


def write_model_card(
    folder: Path,
    name: str,
    saved: SavedModel,
    scores: list[dict[str, Any]],
    adapted: str | None = None,
    notes: str = "",
) -> None:
    """`adapted` is the protocol of the adapted scores, and `notes` are the author's Markdown."""
    first = saved.predicting[0]
    credits = [(each, *saved.credits.get(each, ("not stated", ""))) for each in saved.corpora]
    header = [_heading(key, saved.task.headline) for key in (scores or [{}])[0]]
    lines = [
        f"# {markdown_text(name)}",
        f"A speech emotion model made with emodsc: {markdown_text(first.model['model'])}, with "
        f"{first.parameters:,} parameters. Networks averaged: {len(saved.predicting)}.",
        f"Inputs: {', '.join(markdown_text(_input(each['feature'])) for each in saved.inputs)}.",
        f"{saved.task.kind.name.capitalize()}: {', '.join(map(markdown_text, saved.task.names))}.",
        USAGE,
        *filter(None, [notes.strip()]),
        "## Scores",
        f"Protocol: {saved.protocol}. Other voices, languages and microphones usually score lower.",
        *[f"Protocol of the adapted scores: {adapted}."] * bool(adapted),
        *[_FINAL] * bool(saved.final),
        markdown_table(header, [list(each.values()) for each in scores]) if scores else "None.",
        "## Corpora",
        "It learnt from these, whose licences may limit its use.",
        markdown_table(["Corpus", "Licence", "Cite"], credits),
    ]
    with replacing(folder / "README.md") as temporary:
        temporary.write_text("\n\n".join(lines) + "\n", encoding="utf-8")


def _heading(key: str, headline: str) -> str:
    words = key.capitalize().split("_")
    return " ".join(word.upper() if word.lower() == headline else word for word in words)


def _input(feature: dict[str, Any]) -> str:
    encoder = f" from {feature['encoder']}" if "encoder" in feature else ""
    return f"{feature['feature']}{encoder}"
