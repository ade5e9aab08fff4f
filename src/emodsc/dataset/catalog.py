"""The catalog: a row for every audio file found, with the reason if it is left out."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from emodsc.audio.read import LFS_POINTER
from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.find import AudioFile, find_audio
from emodsc.corpora.known import UNRECOGNISED, label_clip
from emodsc.dataset.duplicates import duplicate_reason
from emodsc.dataset.inspect import Measures
from emodsc.errors import EmodscError
from emodsc.parquet import read_frame, write_frame
from emodsc.workspace import Workspace

VERSION = 1
Listing = list[tuple[AudioFile, ClipLabel]]

_LABEL_FIELDS = ("name", "speaker", "gender", "language", "source_label", "emotion")
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("corpus", "path", "relative", *_LABEL_FIELDS, "excluded"), pl.String()),
        "duration": pl.Float64(),
        "sample_rate": pl.Int32(),
        "audio_hash": pl.String(),
    }
)


def list_corpus(workspace: Workspace, corpus: Corpus) -> Listing:
    """Find a corpus's files and read their names. Those not yet excluded are to be measured."""
    listing = [(file, label_clip(corpus, file.relative)) for file in find_audio(workspace, corpus)]
    if all(label.excluded for _, label in listing):
        file, label = listing[0]
        expected = f" Names in this corpus look like {corpus.example}."
        raise EmodscError(
            f"{corpus.name}: none of its {len(listing):,} files can be used (first: {file.path}, "
            f"{label.excluded}).{expected if label.excluded == UNRECOGNISED else ''}"
        )
    return listing


def catalog_corpus(
    corpus: Corpus, listing: Listing, measured: Mapping[str, Measures]
) -> pl.DataFrame:
    """Join names and measures, which are keyed by location."""
    rows = pl.DataFrame(
        [
            (corpus.name, file.path, file.relative)
            + tuple(getattr(label, field) for field in _LABEL_FIELDS)
            + (Measures(label.excluded) if label.excluded else measured[file.location])
            for file, label in listing
        ],
        schema=_SCHEMA,
        orient="row",
    )
    _require_most_readable(corpus, rows.filter([not label.excluded for _, label in listing]))
    rows = _with_clip_ids(rows)
    usable = pl.col("excluded").is_null()
    unique = rows.filter(usable).with_columns(excluded=duplicate_reason("source_label"))
    return pl.concat([unique, rows.filter(~usable)]).sort("clip_id")


def _require_most_readable(corpus: Corpus, opened: pl.DataFrame) -> None:
    if (pointers := opened.filter(excluded=LFS_POINTER)).height:
        raise EmodscError(
            f"{corpus.name}: {pointers.height:,} files are Git LFS pointers, not audio "
            f"(first: {pointers['path'][0]}). Run `git lfs pull` in that folder."
        )
    if (bad := opened.drop_nulls("excluded")).height * 2 > opened.height:
        raise EmodscError(
            f"{corpus.name}: {bad.height:,} of {opened.height:,} files cannot be used "
            f"(first: {bad['path'][0]}, {bad['excluded'][0]}). Get a sound copy of the corpus."
        )


def _with_clip_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """Of the files with one name, the best copy gets the clip's id, and the others their paths."""
    path, name = pl.col("relative"), pl.col("name")
    is_wav = path.str.to_lowercase().str.ends_with(".wav")
    rows = rows.sort(pl.col("excluded").is_not_null(), ~is_wav, path.str.len_chars(), "path")
    is_best = name.is_not_null() & name.is_first_distinct()
    clip_id = pl.col("corpus") + "/" + name
    own_id = pl.col("corpus") + "/" + pl.col("path").str.replace(r"^data/raw/[^/]+/", "")
    return rows.with_columns(
        excluded=pl.col("excluded").fill_null(
            pl.when(~is_best).then("copy: the same name as " + pl.col("path").first().over(name))
        )
    ).select(
        pl.when(is_best).then(clip_id).otherwise(own_id).alias("clip_id"),
        pl.exclude("name", "relative"),
    )


def corpus_summary(corpus: Corpus, rows: pl.DataFrame) -> str:
    kinds = rows["excluded"].drop_nulls().str.split(":").list.first()
    left_out = ", ".join(f"{n:,} {kind}" for kind, n in sorted(kinds.value_counts().rows()))
    return (
        f"{corpus.name}: {rows.height:,} files (the whole corpus has {corpus.files:,}), "
        f"{rows.height - len(kinds):,} usable" + (f"; left out: {left_out}" if left_out else "")
    )


def write_catalog(path: Path, corpora: Sequence[pl.DataFrame]) -> None:
    write_frame(path, pl.concat(corpora), VERSION)


def read_catalog(path: Path) -> pl.DataFrame:
    return read_frame(path, VERSION)[0]
