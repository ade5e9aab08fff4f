"""Learning for corpora that training never heard."""

import json
import weakref

import numpy as np
import polars as pl
import pytest
import torch
from builders import dataset_of, fake_catalog, params_for
from sklearn.metrics import balanced_accuracy_score

from emodsc import EmodscError
from emodsc.core.progress import Progress
from emodsc.corpora.base import EMOTIONS
from emodsc.evaluation.score import all_scores, score
from emodsc.inference.predict import predict_rows
from emodsc.inference.rows import Rows
from emodsc.models.probe.network import blocks_of
from emodsc.models.probe.settings import Probe
from emodsc.training.fit import fit_run
from emodsc.training.inner import training_set

VIEWS = {"original": {"stored": "original", "mask": None}}
SIZES = {"crema_d": 30, "emodb": 4, "ravdess": 4, "ravdess_song": 2, "tess": 4, "jl": 8}


def rows_of(catalog, splits=("train",), **split):
    """Each corpus shows each class in a way of its own, beside the way that all share."""
    rng = np.random.default_rng(0)
    cells = catalog["corpus", "emotion"].rows()
    shared = {each: rng.normal(0, 0.35, 20) for each in EMOTIONS}
    means = {cell: shared[cell[1]] + rng.normal(0, 0.5, 20) for cell in sorted(set(cells))}
    noisy = (means[cell] + rng.normal(0, 0.3, 20) for cell in cells)
    values = dict(zip(catalog["clip_id"], noisy, strict=True))

    def load(wanted):
        return [(np.array([values[clip] for clip, _ in wanted], "float32"), 0)]

    dataset = dataset_of(catalog, balance="weights", split={"validation": 0, **split})
    return Rows(dataset, VIEWS, load, list(splits))


def test_each_corpus_is_an_inner_fold_and_counts_the_same():
    rows = rows_of(fake_catalog(SIZES), test=0, test_only=["jl"])
    assert rows.dataset.protocol == "unseen corpora"
    table = rows.table(0, "train")
    made = training_set(Probe(), rows, table, [], 0)
    table = table.with_columns(inner=made.folds.numpy(), weight=made.weights.numpy())
    folds = table.group_by("inner").agg(pl.col("corpus").unique().sort(), pl.sum("weight"))
    assert sorted(folds["corpus"].to_list()) == [
        ["crema_d"],
        ["emodb"],
        ["ravdess", "ravdess_song"],
        ["tess"],
    ]
    np.testing.assert_allclose(folds["weight"], table.height / 4, rtol=1e-4)
    by_speaker = rows_of(fake_catalog(SIZES))
    assert not training_set(Probe(), by_speaker, by_speaker.table(0, "train"), [], 0).transfer


def test_confidence_holds_on_a_new_corpus_only_if_calibrated_on_held_out_ones(tmp_path):
    catalog = fake_catalog(dict.fromkeys(("crema_d", "emodb", "esd", "jl", "savee", "tess"), 6))
    rows, tested = (rows_of(catalog, [each], by="corpus") for each in ("train", "test"))

    def excess(transfer):
        model = {"model": "probe", "transfer": transfer}
        experiment = params_for(experiment={"model": model}).experiment("one")
        runs = [fit_run(experiment, rows, n, 0, tmp_path, Progress("", 6)) for n in range(6)]
        found = predict_rows(tmp_path, runs, tested, torch.device("cpu"))
        return found["confidence"].mean() - (found["label"] == found["predicted"]).mean()

    assert abs(excess(None)) < 0.1
    assert excess(False) > 0.2


def test_transfer_takes_the_means_of_an_encoders_upper_layers():
    places = torch.arange(8 * 2 * 3 + 5)
    found = torch.cat([places[each] for each in blocks_of([(8, 2, 3), (5,)], upper_means=True)])
    assert found.equal(torch.cat([places[:48].view(8, 2, 3)[2:, 0].flatten(), places[48:]]))


def test_transfer_is_refused_for_one_corpus_and_for_scales():
    rows = rows_of(fake_catalog({"ravdess": 4, "ravdess_song": 4}))
    with pytest.raises(EmodscError, match="two training corpora"):
        training_set(Probe(transfer=True), rows, rows.table(0, "train"), [], 0)
    experiment = {"model": {"model": "probe", "transfer": True}}
    with pytest.raises(EmodscError, match="`transfer` is for classes"):
        params_for(dataset={"targets": ["arousal"]}, experiment=experiment)


def test_a_corpus_is_also_scored_with_only_its_own_classes_for_answers():
    catalog = pl.concat([fake_catalog({"jl": 4}, 3, EMOTIONS[:3]), fake_catalog({"tess": 4}, 3)])
    rows = rows_of(catalog, ["test"], by="recording", test=0.5)
    task, table = rows.task, rows.table(0, "test")
    chances = np.random.default_rng(0).dirichlet(np.ones(7), table.height)
    table = table.with_columns(seed=0, **task.answers(chances))
    expected = []
    for corpus, own in (("jl", 3), ("tess", 7)):
        said = np.array(task.names)[chances[table["corpus"] == corpus, :own].argmax(axis=1)]
        expected.append(balanced_accuracy_score(table.filter(corpus=corpus)["label"], said))
    found = [each["own_classes_uar"] for each in all_scores(task, table, "corpus")]
    assert found == pytest.approx(expected, abs=1e-5)
    scores = json.loads(json.dumps(score(task, table)))
    assert scores["own_classes_uar"] == pytest.approx(np.mean(expected), abs=1e-5)
    assert "own_classes_uar" not in score(task, table.filter(corpus="tess"))


def test_rows_free_their_values_as_soon_as_they_are_dropped():
    rows = rows_of(fake_catalog({"jl": 4}))
    values = weakref.ref(rows.inputs(None, torch.device("cpu"))[0].values)
    del rows
    assert values() is None
