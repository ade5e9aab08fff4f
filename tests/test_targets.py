"""Data sets with scales in place of classes."""

import polars as pl
import pytest
from builders import dataset_of, fake_catalog

from emodsc import EmodscError
from emodsc.dataset.build import pool
from emodsc.dataset.catalog import RATINGS, completed
from emodsc.dataset.dataset import Dataset

BOTH = ["arousal", "valence"]


def rated_catalog(valence=lambda place: place % 3):
    """Only the first ten clips have a class, and two raters are 1 apart on arousal."""
    catalog = fake_catalog({"calls": 6})
    ratings = [
        [
            {"rater": "a", "arousal": place, "valence": valence(place), "dominance": 1},
            {"rater": "b", "arousal": place + 1},
        ]
        for place in range(catalog.height)
    ]
    label = pl.when(pl.int_range(pl.len()) < 10).then("source_label")
    return catalog.with_columns(ratings=pl.Series(ratings, dtype=RATINGS), source_label=label)


@pytest.mark.parametrize("split", [{"folds": "each"}, {"by": "recording", "folds": 3}])
def test_each_rated_clip_is_tested_once_on_its_raters_mean(tmp_path, split):
    catalog = rated_catalog()
    dataset_of(catalog, targets=BOTH, split=split).write(tmp_path / "set")
    dataset = Dataset.read(tmp_path / "set")
    assert (dataset.targets, dataset.classes) == (BOTH, [])
    tested = dataset.rows.filter(split="test")
    assert dict(tested["clip_id", "arousal"].rows()) == {
        clip: place + 0.5 for place, clip in enumerate(catalog["clip_id"])
    }
    assert tested.height == dataset.folds.rows(0).height == catalog.height
    assert "dominance" not in tested


def test_a_clip_that_lacks_a_scale_is_left_out_with_a_note():
    catalog = rated_catalog(lambda place: place or None)
    dataset = dataset_of(catalog, targets=BOTH)
    assert dataset.notes == [
        "Clips of calls left out for lack of valence: 1, such as calls/01_anger_0."
    ]
    assert dataset.rows.height == pool(dataset, completed(catalog)).height == catalog.height - 1
    assert dataset_of(catalog, targets="arousal").rows.height == catalog.height


@pytest.mark.parametrize(
    ("valence", "settings", "message"),
    [
        (lambda _: None, {}, "no clip of calls has a rating of valence"),
        (lambda _: 3, {}, "all training clips of fold 0 have the same valence"),
        (float, {"labels": ["anger"]}, "takes the place of classes"),
    ],
)
def test_targets_that_cannot_be_learnt_are_refused(valence, settings, message):
    with pytest.raises((EmodscError, ValueError), match=message):
        dataset_of(rated_catalog(valence), targets=BOTH, **settings)
