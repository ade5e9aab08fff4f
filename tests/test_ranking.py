"""Rankings and their paired tests, on made-up predictions."""

import numpy as np
import polars as pl
import pytest
import scipy.stats
from builders import params_for

from emodsc.core.files import file_digest, write_json
from emodsc.evaluation.intervals import holm
from emodsc.evaluation.score import score
from emodsc.report.ranking import read_results
from emodsc.tasks.classes import Classes

TWO = Classes(("a", "b"))
CLIPS = 50
RIGHT = np.array([30, 34, 41, 28, 45, 37, 33, 39])
GAPS = np.array([3, 1, 4, 0, 2, 5, 2, 3])


def predictions(*seeds):
    """Each seed lists how many of each speaker's 50 clips of a class it gets right."""
    return pl.DataFrame(
        {"seed": seed, "speaker": f"s{who}", "label": label, "corpus": "made", "fold": who % 2}
        | {"predicted": label if clip < count else other}
        for seed, right in enumerate(seeds)
        for who, count in enumerate(right)
        for label, other in ("ab", "ba")
        for clip in range(CLIPS)
    )


def write_scores(workspace, name, rows, task=TWO, groups=(), **metrics):
    facts = {"version": 1, "protocol": "unseen speakers", "corpora": "made", "test_set": "t1"}
    facts |= {"corpora_in": "1 of 1", "test": score(task, rows)}
    write_json(workspace.report(name) / "metrics.json", facts | metrics)
    write_json(workspace.report(name) / "test/confusion.json", task.pairs(rows).to_dicts())
    write_json(workspace.report(name) / "test/groups.json", list(groups))


def results_of(workspace, **seeds):
    for name, each in seeds.items():
        write_scores(workspace, name, predictions(*each))
    experiments = {name: {"dataset": "main", "model": "cnn1d"} for name in seeds}
    return read_results(workspace, params_for(experiments=experiments))


def test_holms_correction_is_that_of_the_textbook():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]
    assert holm([]) == []


def test_with_one_seed_the_test_is_scipys_paired_t_over_speakers(workspace):
    near = RIGHT - [3, -2, 4, 0, -1, 5, 2, -3]
    ((best, second, third),) = results_of(
        workspace, far=[RIGHT - GAPS], best=[RIGHT], near=[near]
    ).rankings
    assert (best.experiment, best.paired, best.score.mean) == ("best", None, RIGHT.mean() / CLIPS)
    for row, right in ((second, near), (third, RIGHT - GAPS)):
        t = scipy.stats.ttest_rel(RIGHT, right).statistic
        assert scipy.stats.t.isf(row.paired.p / 2, 7) == pytest.approx(t, rel=0.04)
    assert (third.paired.corrected_p, second.paired.corrected_p) == (
        2 * third.paired.p,
        second.paired.p,
    )
    assert second.paired.verdict == "within noise"
    assert third.paired.verdict == "unknown: train several seeds"


def test_where_only_seeds_differ_the_test_is_scipys_t_over_seeds(workspace):
    high, low = np.array([4, 5, 3]), np.array([0, 2, -1, 1])
    ((best, other),) = results_of(
        workspace, a=RIGHT + high[:, None], b=RIGHT + low[:, None]
    ).rankings
    assert other.paired.p == pytest.approx(scipy.stats.ttest_ind(high, low).pvalue)
    assert other.paired.verdict == "worse"
    assert best.score.over_seeds == pytest.approx(1 / CLIPS)


def test_equal_scores_share_a_rank(workspace):
    (rows,) = results_of(workspace, a=[RIGHT - 1], b=[RIGHT], c=[RIGHT[::-1]], d=[RIGHT]).rankings
    assert [(row.experiment, row.rank) for row in rows] == [("b", 1), ("c", 1), ("d", 1), ("a", 4)]
    assert (rows[2].paired.p, rows[3].paired.p) == (1, 0)


def test_three_speakers_give_a_rank_and_no_test(workspace):
    ((_, other),) = results_of(workspace, a=[RIGHT[:3]], b=[RIGHT[:3] - 9]).rankings
    assert (other.rank, other.paired, other.score.low) == (2, None, None)


def test_a_row_says_what_made_it_and_the_others_why_they_are_left_out(workspace):
    own = {"model": {"model": "tdnn", "width": 8}, "augment": {"noise": 2, "pitch": 1, "awgn": 0}}
    own |= {"train": {"seeds": [0, 1], "device": "auto"}, "final": True}
    experiments = {name: {"dataset": "main", **own} for name in ("a", "b", "new", "merged")}
    write_scores(workspace, "a", predictions(RIGHT))
    write_scores(workspace, "b", predictions(RIGHT), test_set="t2")
    write_scores(workspace, "merged", predictions(RIGHT))
    (workspace.report("merged") / "metrics.json").write_text("<<<<<<< HEAD")
    ((row,), _), left_out = read_results(workspace, params_for(experiments=experiments))
    assert (row.model, row.features, row.augmentation) == ("tdnn", "fbank_pitch", "noise x2, pitch")
    assert row.settings == {"model.width": "8", "train.seeds": "0, 1", "final": "True"}
    assert "Not scored" in left_out["new"]
    assert "damaged JSON" in left_out["merged"]


def test_a_row_has_its_features_settings(workspace):
    write_scores(workspace, "one", predictions(RIGHT))
    params = params_for(features={"spectral162": {"sample_rate": 8000}, "image": {"size": 16}})
    ((row,),) = read_results(workspace, params).rankings
    assert row.settings == {"features.spectral162.sample_rate": "8000"}


def test_an_edited_table_of_corrections_puts_a_score_out_of_date(workspace):
    write_scores(workspace, "one", predictions(RIGHT))
    (table := workspace.root / "fixes.csv").write_text("clip_id,correction\n")
    write_json(workspace.source("dataset"), {"files": {"fixes.csv": file_digest(table)}})
    params = params_for(dataset={"corrections": "fixes.csv"})
    assert not read_results(workspace, params).left_out
    table.write_text("clip_id,correction\nmade/1,drop\n")
    assert "since fixes.csv has changed" in read_results(workspace, params).left_out["one"]
    assert not read_results(workspace, params_for()).left_out
