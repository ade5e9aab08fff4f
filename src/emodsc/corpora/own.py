"""A user's own corpus: labelled by a table, by its folders or by a file-name pattern."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles
from emodsc.corpora.base import ClipLabel, Corpus, spelling
from emodsc.corpora.options import OwnOptions
from emodsc.corpora.own_table import match_rows
from emodsc.corpora.pattern import compile_pattern, without_suffix
from emodsc.corpora.speaker_names import alike_names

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
_FAULTS_SHOWN = 50


@dataclass(frozen=True, kw_only=True)
class OwnCorpus(Corpus):
    options: OwnOptions

    def labels(self, user: UserFiles, files: Sequence[str]) -> list[ClipLabel]:
        if not self.options.table:
            labels = super().labels(user, files)
            _stop_at(self.name, [*_speaker_faults(dict(zip(files, labels, strict=True)))])
            return labels
        table = user.user_file(self.options.table)
        rows, missing, faults = match_rows(self.name, table, self.options, files)
        found = {}
        for file, (first, *others) in rows.items():
            found[file] = _label(self.options, file, first.cells)
            faults += [
                f"rows {first.number} and {other.number} say different things of {file}. Keep one."
                for other in others
                if _label(self.options, file, other.cells) != found[file]
            ]
        faults += _speaker_faults({f"row {rows[f][0].number}": found[f] for f in found})
        if len(missing) > len(found):
            path, (first, *_) = next(iter(missing.items()))
            faults.append(
                f"{len(missing):,} of its {len(missing) + len(found):,} paths fit no audio file "
                f"(first: row {first.number}, `{path}`). Check the folder, or remove those rows."
            )
        _stop_at(str(table), faults)
        labels = [found.get(file, ClipLabel(excluded="not in the table")) for file in files]
        for path, own in missing.items():
            place = f"{self.options.table}, row {', '.join(str(row.number) for row in own)}"
            label = _label(self.options, path, own[0].cells)
            labels.append(replace(label, name=path, excluded=f"no such file: {place}"))
        return [*map(self.admit, labels)]


def _stop_at(source: str, faults: Sequence[str]) -> None:
    """Name all the faults at once, so that they take one run to find."""
    if faults:
        lines = [f"{source}, {fault}" for fault in faults[:_FAULTS_SHOWN]]
        more = len(faults) - len(lines)
        raise EmodscError("\n".join(lines + [f"And {more:,} more."] * bool(more)))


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


def _speaker_faults(labels: dict[str, ClipLabel]) -> Iterator[str]:
    """`labels` has each clip's label under the place that gives it."""
    speakers = {place: label.speaker for place, label in labels.items() if not label.excluded}
    if any(speakers.values()):
        for place in (place for place, speaker in speakers.items() if not speaker):
            yield f"{place}: no speaker, though other clips have one. Fill it in."
        yield from alike_names((name, place) for place, name in speakers.items() if name)
