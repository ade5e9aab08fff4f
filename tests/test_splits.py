import json

import polars as pl
import pytest
from builders import as_measured, dataset_of, fake_catalog, params_for, replace_rows, run_to_results
from hypothesis import given
from hypothesis import strategies as st

from emodsc import EmodscError, parse_clip
from emodsc.corpora.voices import generate
from emodsc.dataset.audit import Leak, audit
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import Folds
from emodsc.report.composition import corpus_guess

VIEWS = ["noise", "stretch", "pitch"]


def speakers_in(dataset, split, fold=0):
    return set(dataset.rows.filter(split=split, fold=fold)["speaker"])


def sizes(rows, column):
    return dict(rows[column].value_counts().rows())


@given(st.integers(3, 40), st.integers(3, 15), st.integers(0, 1000))
def test_each_corpus_has_its_own_speakers_in_every_split(first, second, seed):
    catalog = fake_catalog({"crema_d": first, "emodb": second}, takes=1)
    rows = dataset_of(catalog, split={"seed": seed}).rows
    assert rows.group_by("speaker").agg(pl.col("split").n_unique())["split"].max() == 1
    assert rows.select("corpus", "split").n_unique() == 6
    alone = dataset_of(catalog.filter(corpus="emodb"), split={"seed": seed}).rows
    assert rows.filter(corpus="emodb").equals(alone)


@given(st.integers(2, 6), st.integers(6, 20), st.integers(0, 1000))
def test_k_folds_test_each_clip_once(folds, speakers, seed):
    catalog = fake_catalog({"emodb": speakers}, takes=1)
    rows = dataset_of(catalog, split={"folds": folds, "seed": seed}).rows
    assert sorted(rows.filter(split="test")["clip_id"]) == sorted(catalog["clip_id"])
    assert rows.select("fold", "split").n_unique() == 3 * folds


def test_the_default_is_near_80_10_10_and_mixed_by_gender():
    dataset = dataset_of(fake_catalog({"crema_d": 40}))
    for split in ("validation", "test"):
        assert sorted(int(each[-2:]) % 2 for each in speakers_in(dataset, split)) == [0, 0, 1, 1]


def test_speech_and_song_are_dealt_and_left_out_together():
    catalog = fake_catalog({"ravdess": 24, "ravdess_song": 24, "emodb": 10})
    by_speaker = dataset_of(catalog).rows.filter(split="test")
    speech, song = (
        set(by_speaker.filter(corpus=c)["speaker"]) for c in ("ravdess", "ravdess_song")
    )
    assert speech == song
    tested = dataset_of(catalog, split="corpus").rows.filter(split="test")
    groups = [sorted(set(fold["corpus"])) for fold in tested.partition_by("fold")]
    assert groups == [["emodb"], ["ravdess", "ravdess_song"]]


def test_each_speaker_is_left_out_once():
    dataset = dataset_of(fake_catalog({"emodb": 5}), split={"folds": "each"})
    tested = sorted(tuple(speakers_in(dataset, "test", fold)) for fold in range(5))
    assert tested == [(f"emodb/0{number}",) for number in range(1, 6)]


@pytest.mark.parametrize("split", [{"folds": "each"}, {"by": "view", "views": VIEWS, "folds": 3}])
def test_the_file_has_a_plain_row_for_each_clip_and_fold(skewed, tmp_path, monkeypatch, split):
    monkeypatch.setattr("emodsc.dataset.folds._ROWS_A_BLOCK", 500)
    dataset, path = (
        dataset_of(skewed.with_columns(gender=pl.lit(None, str)), split=split),
        tmp_path / "a",
    )
    dataset.write(path)
    by_fold = pl.read_parquet(path).sort("fold", maintain_order=True)
    assert by_fold.schema == dict.fromkeys(by_fold.columns, pl.String) | {"fold": pl.Int32}
    assert by_fold.equals(dataset.rows)
    assert Dataset.read(path).rows.equals(by_fold)
    replace_rows(path, by_fold)
    assert Dataset.read(path).rows.equals(by_fold)


@pytest.mark.parametrize(
    "split",
    [
        {"folds": 5, "test_only": "savee"},
        {"folds": 5, "given": "savee"},
        {"folds": "each", "validation": 0.3},
        {"test_speakers": [["emodb/01", "emodb/02"], ["emodb/02"]]},
        {"by": "corpus", "test_only": "savee"},
        {"by": "recording", "folds": 5, "validation": 0.5, "given": "savee"},
        {"by": "view", "views": VIEWS, "folds": 3, "test_only": "savee"},
    ],
    ids=str,
)
def test_a_clip_that_several_folds_hold_out_is_scored_by_one_of_them(split):
    own = {"savee/01": "test", "savee/02": "validation"}
    catalog = fake_catalog({"emodb": 10, "jl": 5, "savee": 4}).with_columns(
        given_split=pl.col("speaker").replace_strict(own, default="train")
    )
    dataset = dataset_of(catalog, split=split)
    held, scored = (
        d.rows.filter(pl.col("split") != "train") for d in (dataset, dataset.as_scored())
    )
    assert held.height > scored.height == held.drop("fold").n_unique()
    assert scored.drop("fold").n_unique() == scored.height
    assert set(scored.rows()) < set(held.rows())


def test_every_report_counts_a_test_only_clip_once(workspace):
    generate(workspace.raw / "synthetic", speakers=6, takes=1)
    (workspace.raw / "calls").mkdir()
    for path in (workspace.raw / "synthetic").glob("*_f1_*"):
        path.rename(workspace.raw / "calls" / path.name)
    params = params_for(
        ["synthetic", "calls"],
        {"split": {"folds": 3, "test_only": "calls", "validation": 0.4}},
        {"model": "svm", "features": "spectral162"},
        {"calls": {"pattern": "*_{speaker}_{label}_*"}},
    )
    run_to_results(workspace, params)
    metrics, groups, confusion = (
        json.loads((workspace.report("one") / f"{name}.json").read_text())
        for name in ("metrics", "test/groups", "test/confusion")
    )
    assert metrics["test"]["clips"] == len(confusion) == 42
    assert metrics["validation"]["clips"] == 7 * metrics["validation"]["speakers"]
    assert {each["clips"] for each in groups if each["kind"] == "speaker"} == {7}


def test_listed_speakers_may_be_written_as_numbers():
    split = {"test_speakers": [[1, "02"], ["emodb/03"]], "validation_speakers": [[4], [5]]}
    dataset = dataset_of(fake_catalog({"emodb": 6}), split=split)
    assert speakers_in(dataset, "test") == {"emodb/01", "emodb/02"}
    assert speakers_in(dataset, "validation", 1) == {"emodb/05"}


def test_two_speakers_train_in_a_pool_and_get_a_message_alone():
    pool = dataset_of(fake_catalog({"tess": 2, "emodb": 10}))
    assert set(pool.rows.filter(corpus="tess")["split"]) == {"train"}
    assert "tess has fewer than three speakers" in pool.notes[0]
    with pytest.raises(EmodscError, match="too few speakers.*tess has 2"):
        dataset_of(fake_catalog({"tess": 2}))


def test_a_class_of_one_speaker_never_makes_speakers_shared():
    catalog = fake_catalog({"emodb": 5}).filter(
        (pl.col("emotion") != "fear") | (pl.col("speaker") == "emodb/01")
    )
    with pytest.raises(EmodscError, match="no clip of `fear` is left for training"):
        dataset_of(catalog, split={"test_speakers": [1]})


def test_corpora_can_be_marked_for_one_split():
    catalog = fake_catalog({"emodb": 10, "jl": 4, "savee": 4})
    rows = dataset_of(catalog, split={"train_only": "jl", "test_only": "savee"}).rows
    assert set(rows.filter(corpus="jl")["split"]) == {"train"}
    assert set(rows.filter(corpus="savee")["split"]) == {"test"}


@pytest.fixture
def skewed():
    rare = (pl.col("emotion") == "fear") & ~pl.col("clip_id").str.ends_with("_0")
    return fake_catalog({"emodb": 10}, takes=3).filter(~rare)


def test_undersampling_evens_out_training_alone(skewed):
    rows, whole = dataset_of(skewed).rows, dataset_of(skewed, balance="none").rows
    assert whole.height == skewed.height
    assert set(sizes(rows.filter(split="train"), "label").values()) == {8}
    assert rows.filter(pl.col("split") != "train").equals(whole.filter(pl.col("split") != "train"))
    assert not rows.equals(dataset_of(skewed, balance={"seed": 1}).rows)


def test_class_weights_keep_every_clip(skewed):
    dataset = dataset_of(skewed, balance="weights")
    assert (dataset.rows.height, dataset.class_weights) == (skewed.height, True)


def test_balancing_to_a_list_keeps_those_clips(skewed, workspace):
    chosen = skewed.filter(pl.col("clip_id").str.ends_with("_0"))
    marks = (
        pl.when(pl.col("clip_id").str.ends_with("_0")).then(pl.lit("1.00")).otherwise(pl.lit("0"))
    )
    skewed.select("clip_id", balanced=marks).write_csv(workspace.root / "keep.csv")
    balance = {"by": "list", "clips": "keep.csv", "order": "before_split"}
    assert set(dataset_of(skewed, workspace, balance=balance).rows["clip_id"]) == set(
        chosen["clip_id"]
    )


def test_a_mapping_merges_and_drops_labels():
    catalog = fake_catalog({"emodb": 5})
    labels = {"anger": "high", "Fear": "high", "sadness": "low"}
    dataset = dataset_of(catalog, labels=labels, balance="none")
    assert sizes(dataset.rows, "label") == {"high": 20, "low": 10}
    with pytest.raises(EmodscError, match="no clip is labelled `angr`. Did you mean `anger`"):
        dataset_of(catalog, labels={"angr": "high"})


@pytest.mark.parametrize(
    ("by", "shared", "found"),
    [
        ("speaker", "speaker", "speaker"),
        ("speaker", "clip_id", "recording"),
        ("speaker", "take", "audio"),
        ("recording", "clip_id", "recording"),
        ("recording", "take", "audio"),
    ],
)
def test_a_planted_leak_fails_the_audit(by, shared, found):
    rows = dataset_of(fake_catalog({"emodb": 10}), split=by).rows
    audit("main", Folds.from_rows(rows.lazy()), by)
    secret = rows.filter(split="test")[shared][0]
    planted = rows.filter(split="train").head(1).with_columns(pl.lit(secret).alias(shared))
    with pytest.raises(Leak, match=f"the same {found} is in test and train"):
        audit("main", Folds.from_rows(pl.concat([rows, planted]).lazy()), by)


def test_only_the_papers_protocol_may_share_recordings():
    dataset = dataset_of(fake_catalog({"emodb": 10}), split={"by": "view", "views": VIEWS})
    assert "shared with training" in dataset.protocol
    with pytest.raises(Leak):
        audit("main", dataset.folds, "recording")


@pytest.fixture(scope="module")
def published(real_data):
    listing = pl.read_csv(real_data / "listings/emodsc-published.csv")
    labels = [parse_clip(*row) for row in listing["corpus", "path"].rows()]
    fields = ("name", "speaker", "gender", "source_label")
    return (
        listing.with_columns(
            pl.Series(field, [getattr(label, field) for label in labels]) for field in fields
        )
        .with_columns(clip_id=pl.col("corpus") + "/" + pl.col("name"))
        .pipe(as_measured)
    )


def test_the_papers_order_gives_the_papers_counts(published):
    split = {"by": "view", "views": VIEWS}
    rows = dataset_of(published, balance={"order": "before_split"}, split=split).rows
    assert list(sizes(rows.unique("clip_id"), "label").values()) == [2054] * 7
    assert sizes(rows, "split") == {"train": 46_004, "validation": 5754, "test": 5754}


def test_the_authors_own_draw_can_be_listed(published, real_data):
    table = str(real_data / "listings/emodsc-published.csv")
    balance = {"by": "list", "clips": table, "order": "before_split"}
    rows = dataset_of(published, balance=balance).rows
    assert set(rows["clip_id"]) == set(published.filter(balanced=1)["clip_id"])


def test_the_default_split_tests_every_corpus_but_tess(published):
    tested = dataset_of(published).rows.filter(split="test")
    assert set(published["corpus"]) - set(tested["corpus"]) == {"tess"}


def test_the_corpus_alone_gives_the_known_score_on_the_published_draw(published):
    guess = corpus_guess(dataset_of(published.filter(balanced=1), balance="none").folds)
    assert (round(guess.all_clips, 3), round(guess.chance, 3)) == (0.278, 0.143)
