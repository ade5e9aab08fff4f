"""File-name patterns such as `{speaker}/{label}_*.wav`."""

import re

from emodsc.core.errors import suggest
from emodsc.corpora.base import AUDIO_SUFFIXES

FIELDS = ("label", "speaker", "gender", "language", "split")
MAX_WILDCARDS = 4


def is_audio_name(path: str) -> bool:
    return path.lower().endswith(AUDIO_SUFFIXES)


def without_suffix(path: str) -> str:
    return path.rpartition(".")[0] if is_audio_name(path) else path


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Return a regular expression to search a path without its suffix by.

    A field ends at the first character that follows it in the pattern, so it has one reading.
    """
    pieces = re.split(r"(\{[^{}]*\}|\*+)", without_suffix(pattern.replace("\\", "/")))
    texts, holes = pieces[::2], pieces[1::2]
    fields = [hole[1:-1] for hole in holes if hole[0] == "{"]
    for field in fields:
        if field not in FIELDS:
            raise ValueError(
                f"pattern: unknown field `{field}`. {suggest(field, FIELDS)} Or use *."
            )
    if "label" not in fields or len(set(fields)) < len(fields):
        raise ValueError("pattern: give {label}, and each field once.")
    if not all(texts[1:-1]):
        raise ValueError("pattern: two fields need a character between them.")
    if len(holes) - len(fields) > MAX_WILDCARDS:
        raise ValueError(f"pattern: more than the limit of {MAX_WILDCARDS} wildcards.")
    expression = "(?:^|/)" + re.escape(texts[0].removeprefix("./"))
    for hole, text in zip(holes, texts[1:], strict=True):
        field = f"(?P<{hole[1:-1]}>[^/{re.escape(text[:1])}]+)"
        expression += (field if hole[0] == "{" else "[^/]*") + re.escape(text)
    return re.compile(expression + "$", re.IGNORECASE)
