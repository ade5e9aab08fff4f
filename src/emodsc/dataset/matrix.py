"""`by: matrix`: each corpus in turn is the only one to train on, and every corpus is tested."""

import numpy as np
import polars as pl

from emodsc.dataset import speakers
from emodsc.dataset.folds import MARKS, Folds, Marks
from emodsc.dataset.settings import MAX_FOLDS, Split

_DIAGONAL_FOLDS = 5
_CORPUS, _FIXED = pl.col("corpus"), pl.col("fixed")


def matrix_marks(clips: pl.DataFrame, split: Split, notes: list[str]) -> Marks:
    """Give each corpus a fold that tests all other speakers, and folds that test its own.

    Its own speakers are tested in whichever corpus they speak, so that a corpus which shares
    them is tested whole too. Among one corpus's folds, each clip is thus tested once.
    """
    is_target = _FIXED.ne_missing("train") | _CORPUS.is_in(split.given)
    folds: list[Marks] = []
    sources: list[str] = []
    for corpus in clips.filter(_FIXED.ne_missing("test"))["corpus"].unique().sort():
        is_own = _CORPUS.eq(corpus)
        is_source = is_own & _FIXED.ne_missing("test")
        source = clips.filter(is_source)
        unheard = ~speakers.spoken_by(source["group"].unique().to_list()).fill_null(False)
        validation, own_folds = _held_out(source.filter(_FIXED.is_null()), split, notes)
        plans = [(is_own & ~is_source | ~is_own & is_target & unheard, validation)]
        plans += [(speakers.spoken_by(each.test), each.validation) for each in own_folds]
        for is_test, validated in plans:
            is_validation = _FIXED.eq_missing("validation") | speakers.spoken_by(validated)
            held = pl.when(is_test).then(MARKS["test"]).when(~is_source).then(0)
            mark = held.when(is_validation).then(MARKS["validation"]).otherwise(MARKS["train"])
            if MARKS["test"] in (marks := clips.select(mark.cast(pl.UInt8)).to_series().to_numpy()):
                folds.append(marks)
                sources.append(corpus)
    if len(folds) > MAX_FOLDS:
        raise ValueError(f"split: {len(folds):,} folds pass the limit of {MAX_FOLDS}.")
    if not folds or not across_corpora(Folds(clips, np.stack(folds))).ever_in("test").any():
        raise ValueError(
            "`split.by: matrix` needs a corpus to train on and another to test on. Add one, or "
            "set `split.by: speaker`."
        )
    starts = ", ".join(f"{each} from fold {sources.index(each)}" for each in dict.fromkeys(sources))
    notes.append(f"Each fold trains on one corpus: {starts}.")
    return np.stack(folds)


def _held_out(
    clips: pl.DataFrame, split: Split, notes: list[str]
) -> tuple[list[str], list[speakers.Fold]]:
    """Return who validates when a whole corpus trains, and its folds as under `by: speaker`."""
    present = set(clips["group"])
    if len(present) < 2:
        notes += [
            f"{corpus} has one speaker, or one group of them, so it is not tested against itself."
            for corpus in clips["corpus"].unique()
        ]
        return [], []
    rosters, count = speakers.make_rosters(clips, split.seed), split.folds or _DIAGONAL_FOLDS
    count = count if isinstance(count, int) and count < len(present) else "each"
    whole = speakers.with_validation(speakers.large(rosters), [], split.validation)
    return whole.validation, speakers.deal(
        rosters, split.model_copy(update={"folds": count}), present
    )


def trained_on(folds: Folds) -> list[str]:
    """Name each fold's training corpus."""
    corpora = folds.clips["corpus"]
    return ["+".join(corpora.filter(m == MARKS["train"]).unique().sort()) for m in folds.marks]


def across_corpora(folds: Folds) -> Folds:
    """Leave out the tests of the diagonal."""
    is_own = np.stack([folds.clips["corpus"] == each for each in trained_on(folds)])
    return Folds(folds.clips, folds.marks * ~(is_own & (folds.marks == MARKS["test"])))
