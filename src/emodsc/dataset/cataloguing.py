"""Making the catalog: list, measure, and find the duplicates."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from emodsc.audio.clips import Clip
from emodsc.audio.decode import LFS_POINTER
from emodsc.audio.trim import Trim
from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles
from emodsc.core.workers import Runner
from emodsc.corpora.base import UNRECOGNISED, AudioFile, ClipLabel, Corpus
from emodsc.corpora.clips import list_clips, require_same_spellings, stop_at
from emodsc.dataset.catalog import RATINGS, STRETCH, completed, exclusion_kind, shown, usable
from emodsc.dataset.duplicates import with_duplicate_reasons
from emodsc.dataset.groups import connected
from emodsc.dataset.measures import Measures, measure
from emodsc.dataset.near_duplicates import candidate_pairs, same_takes

log = logging.getLogger(__name__)

_Listing = list[tuple[AudioFile, ClipLabel, Clip]]
_NAMED = 10
_LABEL_FIELDS = ("name", "speaker", "gender", "language", "source_label", "emotion", "given_split")
_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("corpus", "path", "relative", "suffix", *_LABEL_FIELDS), pl.String()),
        **STRETCH,
        "ratings": RATINGS,
        "excluded": pl.String(),
        "duration": pl.Float64(),
        "sample_rate": pl.Int32(),
        "audio_hash": pl.String(),
        **dict.fromkeys(("trimmed_duration", "level_dbfs", "clipped"), pl.Float64()),
        "note": pl.String(),
    }
)


def make_catalog(
    user: UserFiles, corpora: Sequence[Corpus], trim: Trim, run: Runner
) -> pl.DataFrame:
    listings = [_list(user, corpus) for corpus in corpora]
    require_same_spellings(corpora, [[label for _, label, _ in each] for each in listings])
    wanted = [clip for listing in listings for _, label, clip in listing if not label.excluded]
    measured = measure(wanted, run, trim)
    rows = pl.concat(
        _rows(corpus, listing, measured) for corpus, listing in zip(corpora, listings, strict=True)
    ).with_columns(take=pl.col("audio_hash").replace(find_takes(measured, run)))
    unique = with_duplicate_reasons(usable(rows), "source_label", "corpus")
    catalog = pl.concat([unique, rows.drop_nulls("excluded")]).sort("clip_id")
    for corpus in corpora:
        log.info("%s", _summary(corpus, catalog.filter(corpus=corpus.name)))
        if corpus.recipe:
            _name_cut_short(catalog.filter(corpus=corpus.name).drop_nulls(["end", "note"]))
            _name_left_out(catalog.filter(corpus=corpus.name).drop_nulls("excluded"))
    return catalog


def _list(user: UserFiles, corpus: Corpus) -> _Listing:
    clips = list_clips(user, corpus)
    if all(label.excluded for _, label in clips):
        files, reason = [file for file, _ in clips if file.location], clips[0][1].excluded
        expected = f" Names in this corpus look like {corpus.example}."
        raise EmodscError(
            f"{corpus.name}: none of its {len(files):,} files can be used (first: {files[0].path}, "
            f"{reason}).{expected if reason == UNRECOGNISED else ''}"
        )
    listing = [(f, own, Clip(f.location, own.start, own.end, own.channel)) for f, own in clips]
    counts = Counter(file.path + clip.suffix for file, _, clip in listing)
    stop_at(
        corpus.name, [f"{name}: listed twice. Keep one." for name in counts if counts[name] > 1]
    )
    return listing


def find_takes(measured: Mapping[Clip, Measures], run: Runner) -> dict[str, str]:
    """Map the audio hash of each near-duplicate to one that stands for its take."""
    found = {m.audio_hash: (clip, m.fingerprint) for clip, m in measured.items() if m.audio_hash}
    hashes = sorted(found)
    pairs = [(hashes[a], hashes[b]) for a, b in candidate_pairs([found[h][1] for h in hashes])]
    alike = same_takes([(found[a][0], found[b][0]) for a, b in pairs], run)
    return connected(pair for pair, same in zip(pairs, alike, strict=True) if same)


def _rows(corpus: Corpus, listing: _Listing, measured: Mapping[Clip, Measures]) -> pl.DataFrame:
    rows = pl.DataFrame(
        [
            (corpus.name, file.path, file.relative, clip.suffix)
            + tuple(getattr(label, field) for field in _LABEL_FIELDS)
            + (clip.start, clip.end, clip.channel)
            + ([each._asdict() for each in label.ratings] or None,)
            + (Measures(label.excluded) if label.excluded else _placed(measured[clip], label))[:-1]
            for file, label, clip in listing
        ],
        schema=_SCHEMA,
        orient="row",
    )
    _require_most_readable(corpus, rows.filter([not label.excluded for _, label, _ in listing]))
    return completed(_with_clip_ids(rows)).with_columns(built_in=corpus.built_in)


def _placed(found: Measures, label: ClipLabel) -> Measures:
    """Name the row that gave a stretch beside what is amiss with it."""
    said = {key: getattr(found, key) for key in ("excluded", "note") if label.place}
    placed: dict[str, Any] = {
        key: f"{text}{',' if ':' in text else ':'} {label.place}"
        for key, text in said.items()
        if text
    }
    return found._replace(**placed)


def _require_most_readable(corpus: Corpus, opened: pl.DataFrame) -> None:
    if (pointers := opened.filter(excluded=LFS_POINTER)).height:
        otherwise = ", or remove it and it will be downloaded" if corpus.source else ""
        raise EmodscError(
            f"{corpus.name}: {pointers.height:,} files are Git LFS pointers, not audio "
            f"(first: {pointers['path'][0]}). Run `git lfs pull` in that folder{otherwise}."
        )
    if (bad := opened.drop_nulls("excluded")).height * 2 > opened.height:
        kind, cure = "files", "Get a sound copy of the corpus."
        if bad["excluded"][0].startswith("no such"):
            kind, cure = "clips", "Check their channels, and that their times are in those files."
        raise EmodscError(
            f"{corpus.name}: {bad.height:,} of {opened.height:,} {kind} cannot be used "
            f"(first: {bad['path'][0]}, {bad['excluded'][0]}). {cure}"
        )


def _with_clip_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """Of the files with one name, the best copy gets the clip's id, and the others their paths."""
    path, name = pl.col("relative"), pl.col("name") + pl.col("suffix")
    is_wav = path.str.to_lowercase().str.ends_with(".wav")
    rows = rows.sort(pl.col("excluded").is_not_null(), ~is_wav, path.str.len_chars(), "path")
    is_best = name.is_not_null() & name.is_first_distinct()
    inside = pl.col("path").str.replace(r"^(data/raw|downloads)/[^/]+/", "") + pl.col("suffix")
    return rows.with_columns(
        excluded=pl.col("excluded").fill_null(
            pl.when(~is_best).then("copy: the same name as " + pl.col("path").first().over(name))
        )
    ).select(
        (pl.col("corpus") + "/" + pl.when(is_best).then(name).otherwise(inside)).alias("clip_id"),
        pl.exclude("name", "relative", "suffix"),
    )


def _name_left_out(rows: pl.DataFrame) -> None:
    """Name the files of each kind that the user did not ask to leave out."""
    for (kind,), own in rows.group_by(exclusion_kind(), maintain_order=True):
        if kind != "label left out":
            first = own.head(_NAMED)
            named = map("{} ({})".format, shown(first), first["excluded"])
            more = f"; {own.height - _NAMED:,} more in the catalog" * (own.height > _NAMED)
            log.warning("Going on without %s%s", "; ".join(named), more)


def _name_cut_short(rows: pl.DataFrame) -> None:
    if rows.height:
        named = (f"{path} ({note})" for path, note in rows["path", "note"][:_NAMED].rows())
        log.warning("Stretches used as far as they go (%d): %s", rows.height, "; ".join(named))


def _summary(corpus: Corpus, rows: pl.DataFrame) -> str:
    kinds = rows.select(exclusion_kind()).to_series().drop_nulls()
    left_out = ", ".join(f"{n:,} {kind}" for kind, n in sorted(kinds.value_counts().rows()))
    whole = f" (the whole corpus has {corpus.files:,})" if corpus.files else ""
    count = f"{rows.height:,} {'clips' if rows['path'].is_duplicated().any() else 'files'}"
    return f"{corpus.name}: {count}{whole}, {rows.height - len(kinds):,} usable" + (
        f"; left out: {left_out}" if left_out else ""
    )
