import numpy as np
import polars as pl
import pytest
import scipy.stats
import torch
from sklearn.metrics import precision_recall_fscore_support

from emodsc.core.text_tables import csv_table, latex_table, markdown_table
from emodsc.evaluation.intervals import Tally, judge, margin, paired_margin
from emodsc.tasks.classes import Classes, calibration_error, class_scores

FOUR = Classes(tuple("abcd"))


def simulated(rng, speakers, seeds, gain=0.0):
    """Speakers differ, and each seed is better or worse for all of them at once."""
    chance = speakers[None, :, None] + gain + rng.normal(0, 0.04, (seeds, 1, 1)) + np.zeros(4)
    return Tally(
        FOUR, np.dstack([rng.binomial(15, chance.clip(0, 1)), np.full(chance.shape, 15.0)])
    )


def test_the_interval_is_students_over_speakers():
    tally = simulated(np.random.default_rng(0), np.linspace(0.3, 0.8, 6), 1)
    each = tally.sums[0, :, :4].sum(axis=1) / 60
    low, high = scipy.stats.t.interval(0.95, 5, each.mean(), scipy.stats.sem(each))
    assert margin(tally, "uar") == pytest.approx((high - low) / 2, rel=0.05)


def test_three_speakers_give_no_interval_and_no_verdict():
    tally = simulated(np.random.default_rng(0), np.full(3, 0.5), 3)
    assert margin(tally, "uar") is None
    assert "fewer than 4" in judge(0.5, *paired_margin(tally, tally, "uar"))[2]


def share_called_different(seeds, gain):
    rng, calls = np.random.default_rng(0), []
    for _ in range(300):
        speakers = rng.normal(0.5, 0.1, 4)
        a, b = simulated(rng, speakers, seeds), simulated(rng, speakers, seeds, gain)
        change = b.by_seed()["uar"].mean() - a.by_seed()["uar"].mean()
        calls.append(judge(change, *paired_margin(a, b, "uar"))[2].startswith("B is"))
    return np.mean(calls)


def test_seeds_alone_are_seldom_called_a_difference_and_a_real_gain_is():
    assert share_called_different(1, 0) == 0
    assert share_called_different(2, 0) <= 0.06
    assert share_called_different(3, 0) <= 0.06
    assert share_called_different(3, 0.2) > 0.8


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    table = {"seed": 0, "label": "a", "predicted": list("aaabab"), "sure": [0.95] * 4 + [0.5] * 2}
    assert calibration_error(pl.DataFrame(table), "sure") == pytest.approx(4 / 6 * 0.2)


def test_the_temperature_undoes_overconfidence():
    torch.manual_seed(0)
    logits = 2 * torch.randn(5000, 4)
    labels = torch.multinomial(logits.softmax(dim=1), 1)[:, 0]
    assert FOUR.calibrate(3 * logits, labels) == pytest.approx(3, rel=0.08)


def test_users_text_stays_text_in_every_table():
    rows = [("=1+1", -0.5), ("<b>x</b>|[a](b)", None), ("a_b & 5%\\", 2)]
    assert csv_table(["n", "v"], rows).splitlines()[1] == "'=1+1,-0.5"
    assert r"| \<b\>x\</b\>\|\[a\](b) |" in markdown_table(["n", "v"], rows)
    assert r"a\_b \& 5\%\textbackslash{} & 2 \\" in latex_table(["n", "v"], rows)


def test_each_class_is_scored_as_scikit_learn_does():
    # `c` is never predicted, and `d` is never true.
    true, said = list("aaabbbbcc"), list("abdbbadab")
    scores = class_scores(pl.DataFrame({"label": true, "predicted": said, "seed": 0}))
    expected = precision_recall_fscore_support(true, said, labels=list("abc"), zero_division=0)
    found = [[each[key] for each in scores] for key in ("precision", "recall", "f1", "clips")]
    np.testing.assert_allclose(found, expected)
