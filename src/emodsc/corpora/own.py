"""A user's own corpus: labelled by a table, by its folders or by a file-name pattern."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus, spelling
from emodsc.corpora.options import OwnOptions
from emodsc.corpora.own_table import rows_by_file
from emodsc.corpora.pattern import compile_pattern, without_suffix
from emodsc.errors import EmodscError
from emodsc.workspace import Workspace

_GENDERS = {
    **dict.fromkeys(("f", "female", "w", "woman"), "female"),
    **dict.fromkeys(("m", "male", "man"), "male"),
}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "-", "?")


@dataclass(frozen=True, kw_only=True)
class OwnCorpus(Corpus):
    options: OwnOptions

    def labels(self, workspace: Workspace, files: Sequence[str]) -> list[ClipLabel]:
        if not self.options.table:
            labels = super().labels(workspace, files)
            _check_speakers(labels, [f"{self.name}, {file}" for file in files])
            return labels
        table = workspace.user_file(self.options.table)
        rows = rows_by_file(table, self.options.columns.items(), files)
        found, places = {}, []
        for file, (first, *others) in rows.items():
            found[file] = _label(self.options, file, first.cells)
            places.append(f"{table}, row {first.number}")
            for other in others:
                if _label(self.options, file, other.cells) != found[file]:
                    raise EmodscError(
                        f"{table}, rows {first.number} and {other.number} say different things "
                        f"of {file}. Keep one."
                    )
        _check_speakers(list(found.values()), places)
        absent = ClipLabel(excluded="not in the table")
        return [self.admit(found.get(file, absent)) for file in files]


def own_corpus(name: str, options: OwnOptions, family: str) -> OwnCorpus:
    example = options.pattern or "{label}/*"
    pattern = compile_pattern(example)

    def parse(path: PurePath) -> ClipLabel | None:
        match = pattern.search(without_suffix(str(path)))
        return match and _label(options, str(path), match.groupdict())

    return OwnCorpus(
        name=name,
        parse=parse,
        example=example,
        files=0,
        licence=options.licence,
        citation=options.citation,
        homepage="",
        languages=(),
        speakers_of=family,
        shareable=options.shareable,
        folder=options.folder,
        options=options,
    )


def _label(options: OwnOptions, file: str, cells: dict[str, str]) -> ClipLabel:
    tidy = {key: _tidy(cell) for key, cell in cells.items()}
    plain = {key: cell.lower() for key, cell in tidy.items() if cell.lower() not in _BLANKS}
    renamed = {spelling(_tidy(old).lower()): new for old, new in options.labels.items()}
    given = spelling(plain.get("label", ""))
    label = renamed.get(given, given)
    # Initials such as NA are a name. If they stand for unknown, one speaker is the safe reading.
    return ClipLabel(
        name=unicodedata.normalize("NFC", file),
        speaker=tidy.get("speaker") or None,
        gender=_GENDERS.get(plain.get("gender", ""), plain.get("gender")),
        language=plain.get("language"),
        source_label=spelling(_tidy(label).lower()) if label else given or None,
        excluded=None if label else f"label left out: {given}" if given else "no label",
        given_split=_SPLITS.get(plain.get("split", ""), plain.get("split")),
    )


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("\u200b", "").split())


def _check_speakers(labels: Sequence[ClipLabel], places: Sequence[str]) -> None:
    """One person under two names could be on both sides of a split."""
    usable = [pair for pair in zip(labels, places, strict=True) if not pair[0].excluded]
    if not any(label.speaker for label, _ in usable):
        return
    spellings: dict[str, str] = {}
    for label, place in usable:
        if not label.speaker:
            raise EmodscError(f"{place}: no speaker, though other clips have one. Fill it in.")
        key = re.sub(r"(?<!\d)0+(?=\d)|\.0$|^'", "", label.speaker.casefold())
        if (other := spellings.setdefault(key, label.speaker)) != label.speaker:
            raise EmodscError(
                f"{place}: the speakers `{other}` and `{label.speaker}` may be one person. "
                "Write them alike, or give them clearly different names."
            )
