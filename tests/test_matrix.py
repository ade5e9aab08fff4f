"""`by: matrix`: which clips each cell trains and is tested on, and what its scores are."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from builders import dataset_of, fake_catalog, params_for, run_to_results, voice, write_clip
from sklearn.metrics import recall_score

from emodsc import EmodscError
from emodsc.corpora.voices import generate
from emodsc.dataset.audit import Leak
from emodsc.dataset.matrix import trained_on
from emodsc.evaluation.score import breakdowns, headline_rows
from emodsc.report.ranking import read_results
from emodsc.tasks.classes import Classes

EMOTIONS = ("anger", "fear")


def catalog_of(**speakers):
    return fake_catalog(speakers, emotions=EMOTIONS)


def matrix_of(catalog, **split):
    dataset = dataset_of(catalog, split={"by": "matrix", **split})
    sources = dict(enumerate(trained_on(dataset.folds)))
    return dataset, dataset.rows.with_columns(source=pl.col("fold").replace_strict(sources))


def cells_of(rows):
    return rows.filter(split="test").partition_by("source", "corpus", as_dict=True)


def test_every_cell_tests_each_clip_of_its_corpus_once_on_an_unseen_speaker():
    # The song has the speech's actors, but for the last.
    catalog = catalog_of(emodb=10, ravdess=7, ravdess_song=6, tess=2)
    _, rows = matrix_of(catalog)
    assert len(cells := cells_of(rows)) == 16
    for (_, corpus), tested in cells.items():
        assert sorted(tested["clip_id"]) == sorted(catalog.filter(corpus=corpus)["clip_id"])
    heard = rows.filter(pl.col("split") != "test")
    assert (heard["corpus"] == heard["source"]).all()
    assert rows.filter(split="test").join(heard, ["fold", "speaker"]).is_empty()
    for source, target in [("emodb", "tess"), ("tess", "emodb"), ("ravdess_song", "emodb")]:
        (fold,) = set(cells[source, target]["fold"])
        assert heard.filter(fold=fold).height == catalog.filter(corpus=source).height
    assert set(heard.filter(source="tess")["split"]) == {"train"}


@pytest.mark.parametrize(("given", "folds"), [(None, 5), (3, 3), ("each", "each"), (20, "each")])
def test_the_diagonal_has_the_folds_that_the_corpus_has_alone(given, folds):
    catalog = catalog_of(emodb=10, jl=4)
    _, rows = matrix_of(catalog, folds=given, seed=3)
    own = rows.filter(pl.col("fold") > 0, source="emodb").with_columns(pl.col("fold") - 1)
    alone = dataset_of(catalog.filter(corpus="emodb"), split={"folds": folds, "seed": 3}).rows
    assert own.drop("source").equals(alone)


def test_a_corpus_may_be_only_a_row_or_only_a_column():
    catalog = catalog_of(emodb=4, jl=4, mesd=3, savee=1, asvp_esd=2)
    unnamed = pl.when(~pl.col("corpus").is_in(["mesd", "asvp_esd"])).then("speaker")
    catalog = catalog.with_columns(speaker=unnamed)
    dataset, rows = matrix_of(catalog, train_only="mesd", test_only=["jl", "asvp_esd"])
    assert set(cells_of(rows)) == {
        (source, target)
        for source in ("emodb", "mesd", "savee")
        for target in ("emodb", "jl", "savee", "asvp_esd")
    } - {("savee", "savee")}
    assert any("savee has one speaker" in note for note in dataset.notes)


def test_a_given_split_is_the_diagonal_and_is_audited():
    own = pl.col("speaker").replace_strict(
        {"jl/01": "test", "jl/02": "validation"}, default="train"
    )
    catalog = catalog_of(emodb=4, jl=4).with_columns(given_split=own)
    _, rows = matrix_of(catalog, given="jl")
    assert set(cells_of(rows)["jl", "jl"]["speaker"]) == {"jl/01"}
    assert set(rows.filter(source="jl", split="validation")["speaker"]) == {"jl/02"}
    assert cells_of(rows)["emodb", "jl"].height == catalog.filter(corpus="jl").height
    moved = pl.when(clip_id="jl/01_fear_0").then(pl.lit("train")).otherwise(own)
    with pytest.raises(Leak, match="the same speaker"):
        matrix_of(catalog.with_columns(given_split=moved), given="jl")


def test_one_corpus_makes_no_matrix():
    with pytest.raises(EmodscError, match="needs a corpus to train on and another to test on"):
        matrix_of(catalog_of(emodb=6))


def test_the_headline_has_each_clip_once_and_never_from_its_own_corpus():
    catalog = catalog_of(emodb=10, jl=4, savee=4)
    dataset, rows = matrix_of(catalog)
    wrong = pl.col("label").replace(EMOTIONS, EMOTIONS[::-1])
    answers = rows.filter(pl.col("split") != "train").with_columns(
        view=pl.lit("original"),
        seed=0,
        predicted=pl.when(pl.col("source") == pl.col("corpus")).then("label").otherwise(wrong),
    )
    counted = headline_rows(dataset, answers)
    assert not counted["clip_id", "split"].is_duplicated().any()
    tested = counted.filter(split="test")
    assert sorted(tested["clip_id"]) == sorted(catalog["clip_id"])
    assert set(tested.filter(corpus="emodb")["source"]) == {"jl", "savee"}
    for group in breakdowns(Classes(EMOTIONS), dataset, answers):
        assert group["uar"] == (
            group["kind"] == "matrix" and group["trained_on"] == group["corpus"]
        )
    # A data set of the first release names another protocol, and its headline pools all cells.
    released = replace(dataset, protocol="unseen speakers of all corpora, trained on one corpus")
    assert headline_rows(released, answers).equals(answers)


def test_each_cell_has_scikit_learns_score_and_an_interval(workspace):
    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    names = [f"{who}a01{what}a" for who in ("03", "08", "09") for what in "WT"]
    for seed, name in enumerate(names):
        write_clip(workspace.raw / f"emodb/{name}.wav", voice(seed))
    params = params_for(
        ["synthetic", "emodb"],
        {"split": {"by": "matrix", "folds": 2, "validation": 0}},
        {"model": "probe", "features": ["spectral162"]},
    )
    run_to_results(workspace, params)
    ((row,),) = read_results(workspace, params).rankings
    assert [(cell.trained_on, cell.tested_on, cell.clips) for cell in row.cells] == [
        ("emodb", "emodb", 6),
        ("emodb", "synthetic", 8),
        ("synthetic", "emodb", 6),
        ("synthetic", "synthetic", 28),
    ]
    assert row.cells[1].scored_classes == "anger, sadness"
    stored = pl.read_parquet(workspace.report("one") / "predictions.parquet")
    for cell in row.cells:
        own = stored.filter(trained_on=cell.trained_on, corpus=cell.tested_on)
        recalls = recall_score(
            own["label"], own["predicted"], labels=np.unique(own["label"]), average="macro"
        )
        assert cell.score.mean == pytest.approx(recalls, abs=1e-6)
        assert (cell.score.low is None) == (cell.tested_on == "emodb")
    assert set(stored.filter(trained_on="emodb")["predicted"]) <= {"anger", "sadness"}
    pairs = json.loads((workspace.report("one") / "test/confusion.json").read_text())
    assert row.metrics["test"]["clips"] == len(pairs) == 14
