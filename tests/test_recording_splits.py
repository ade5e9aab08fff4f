"""The clips of one recording stay in one split, unless the protocol says otherwise."""

import numpy as np
import polars as pl
import pytest
from builders import as_measured, dataset_of, fake_catalog, voice, write_clip

import emodsc
from emodsc import EmodscError
from emodsc.api.clips import Clips
from emodsc.api.estimators import _one_fold
from emodsc.api.settings import as_catalog
from emodsc.audio.clips import Clip
from emodsc.dataset.audit import Leak, audit, kept_apart
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import Folds
from emodsc.dataset.measures import Measures
from emodsc.training.inner import inner_folds

LABELS = ["anger", "fear"]
TEAMS = [(f"agent{n % 6}", f"caller{n}") for n in range(18)]
ONE_AGENT = [("agent", f"caller{n}") for n in range(12)]


def calls(pairs, corpus="calls"):
    """A catalog with a call for each pair of speakers, in which each has four turns."""
    rows = [
        {
            "clip_id": f"{corpus}/{call}.wav@{turn}#{side}",
            "corpus": corpus,
            "speaker": f"{corpus}/{speaker}",
            "gender": ["female", "male"][side],
            **dict.fromkeys(["source_label", "emotion"], LABELS[turn % 2]),
            "start": float(turn),
            "end": turn + 1.0,
            "channel": side,
            "file": f"{corpus}/{call}.wav",
        }
        for call, pair in enumerate(pairs)
        for side, speaker in enumerate(pair)
        for turn in range(4)
    ]
    return as_measured(pl.DataFrame(rows)).with_columns(path="file").drop("file")


def shared(rows, catalog, column, parts="split"):
    """Whether some value of the catalog's column is in two parts of a fold."""
    known = rows.select("clip_id", "fold", parts).join(catalog, "clip_id")
    return known.group_by("fold", column).agg(pl.col(parts).n_unique())[parts].max() > 1


@pytest.mark.parametrize(
    "split",
    [
        {},
        {"folds": 3},
        {"folds": "each"},
        {"by": "corpus"},
        {"by": "matrix"},
        {"by": "recording"},
        {"by": "recording", "folds": 4},
    ],
    ids=str,
)
def test_no_protocol_parts_a_recording(split, tmp_path):
    files = fake_catalog({"emodb": 5}, emotions=LABELS)
    catalog = pl.concat([calls(TEAMS), calls(TEAMS, "more"), files], how="diagonal")
    dataset_of(catalog, split=split).write(tmp_path / "main.parquet")
    rows = Dataset.read(tmp_path / "main.parquet").rows
    assert not shared(rows, catalog, "path")
    assert shared(rows, catalog, "speaker") == (split.get("by") == "recording")
    assert rows.filter(corpus="calls")["split"].n_unique() == 3
    alone = rows.filter(corpus="emodb")["clip_id", "fold", "split"]
    if split in ({}, {"by": "recording"}):
        expected = dataset_of(files, split=split, balance="none").rows
        assert alone.join(expected, alone.columns, how="anti").is_empty()


def test_an_agent_on_every_call_is_named_with_the_choices():
    catalog = calls(ONE_AGENT)
    said = "13 speakers of calls into one group.*recordings: shared.*by: recording.*agent is in 12"
    with pytest.raises(EmodscError, match=said):
        dataset_of(catalog)
    pool = pl.concat([catalog, fake_catalog({"emodb": 5}, emotions=LABELS)], how="diagonal")
    assert pl.Series(dataset_of(pool).notes).str.contains(said).any()
    assert not shared(dataset_of(catalog, split="recording").rows, catalog, "path")
    callers = catalog.filter(channel=1)
    assert not shared(dataset_of(callers).rows, callers, "path")


@pytest.mark.parametrize("by", ["speaker", "recording"])
def test_sharing_recordings_is_named_in_the_protocol_and_the_audit(by):
    catalog = calls(ONE_AGENT)
    dataset = dataset_of(catalog, split={"by": by, "recordings": "shared"})
    assert shared(dataset.rows, catalog, "path")
    assert shared(dataset.rows, catalog, "speaker") == (by == "recording")
    assert "recordings shared with training" in dataset.protocol
    assert "recording" not in kept_apart(dataset)


@pytest.mark.parametrize("seed", range(5))
def test_a_group_with_most_of_the_clips_is_for_training(seed):
    catalog = calls([*ONE_AGENT, ("a", "b"), ("c", "d")])
    rows = dataset_of(catalog, split={"seed": seed}).rows
    assert set(rows.filter(speaker="calls/agent")["split"]) == {"train"}


def test_listed_speakers_and_given_splits_may_not_part_a_recording():
    catalog = calls([("a", "b"), ("c", "d"), ("e", "f"), ("g", "h")])
    with pytest.raises(EmodscError, match="join calls/d to calls/c, who is not listed"):
        dataset_of(catalog, split={"test_speakers": ["d"]})
    rows = dataset_of(catalog, split={"test_speakers": ["d", "c"]}).rows
    assert set(rows.filter(split="test")["speaker"]) == {"calls/c", "calls/d"}
    by_side = catalog.with_columns(
        given_split=pl.col("channel").replace_strict([0, 1], ["train", "test"])
    )
    with pytest.raises(Leak, match=r"same recording .* \(calls/0.wav; 4 .*recordings: shared"):
        dataset_of(by_side, split={"given": ["calls"]})
    assert dataset_of(by_side, split={"given": ["calls"], "recordings": "shared"})


def test_too_few_recordings_are_counted():
    with pytest.raises(EmodscError, match="needs 3 recordings and has 2"):
        dataset_of(calls(TEAMS[:2]), split="recording")
    rows = dataset_of(calls(TEAMS[:3]), split="recording").rows
    assert rows["split"].value_counts()["count"].to_list() == [8, 8, 8]


def test_the_audit_finds_a_parted_recording():
    rows = dataset_of(calls(TEAMS), split="recording").rows
    moved = rows.filter(split="test").head(1).with_columns(split=pl.lit("train"))
    with pytest.raises(Leak, match="the same recording is in test and train"):
        audit("main", Folds.from_rows(rows.update(moved, "clip_id").lazy()), "recording")


@pytest.mark.parametrize("pairs", [TEAMS, ONE_AGENT], ids=["teams", "one agent"])
def test_inner_folds_and_an_estimators_validation_keep_recordings_whole(pairs):
    catalog = calls(pairs)
    rows = dataset_of(catalog, split="recording").rows
    rows = rows.with_columns(inner=inner_folds(rows, 0).numpy())
    assert rows["inner"].n_unique() > 2
    assert not shared(rows, catalog, "path", "inner")
    assert shared(rows, catalog, "speaker", "inner") == (pairs is ONE_AGENT)
    sources = [Clip(*each) for each in catalog["path", "start", "end", "channel"].rows()]
    clips = Clips(sources, [Measures(audio_hash=each) for each in catalog["take"]])
    given = as_catalog(clips, {"label": list(catalog["emotion"])}, list(catalog["speaker"]))
    rows = _one_fold(given, LABELS, [], 0.1).rows
    assert set(rows["split"]) == {"train", "validation"}
    assert not shared(rows, given, "path")


def test_cross_validate_keeps_the_clips_of_a_recording_in_one_fold(tmp_path):
    import pandas as pd

    rows = []
    for call in range(3):
        sound = np.concatenate([voice(10 * call + turn) for turn in range(8)])
        path = str(write_clip(tmp_path / f"{call}.wav", sound))
        rows += [
            (Clip(path, turn / 2, turn / 2 + 0.5), LABELS[turn % 2], f"{call}{'ab'[turn // 4]}")
            for turn in range(8)
        ]
    table = pd.DataFrame(rows, columns=["path", "label", "speaker"])
    found = emodsc.cross_validate(table, "probe", "spectral162", progress=False).predictions
    folds = found.groupby(found["row"] // 8)["fold"].unique()
    assert sorted(map(list, folds)) == [[0], [1], [2]]
