"""Several raters: votes, shares as targets, agreement, and CREMA-D's listeners."""

import hashlib
import json

import numpy as np
import polars as pl
import pytest
import torch
from builders import (
    dataset_of,
    fake_catalog,
    params_for,
    run_catalog,
    run_to_results,
    voice,
    write_clip,
)

from emodsc import EmodscError
from emodsc.corpora import crema_d_votes
from emodsc.corpora.base import Rating
from emodsc.dataset.agreement import agreement, alpha
from emodsc.dataset.build import pool
from emodsc.dataset.catalog import RATINGS
from emodsc.dataset.dataset import Dataset
from emodsc.evaluation.raters import rater_scores
from emodsc.models.base import TrainingSet
from emodsc.models.probe.settings import Probe
from emodsc.report.card import write_card
from emodsc.report.results import write_report
from emodsc.tasks.classes import Classes
from emodsc.tasks.scales import Scales

WORDS = {"a": "anger", "s": "sadness", "h": "happiness", "j": "joy", "o": "other"}
CLIP = "own/01_anger_0"
CLASSES = ["anger", "sadness", "happiness"]


def voted(votes, own=True, clips=(CLIP,)):
    """Some clips have these votes, a letter each. The others have two for their own label."""
    catalog = fake_catalog({"own": 4}, emotions=CLASSES)
    words = [
        [WORDS[each] for each in votes] if clip in clips else [label] * 2
        for clip, label in catalog["clip_id", "source_label"].rows()
    ]
    ratings = [[Rating(label=word)._asdict() for word in each] or None for each in words]
    catalog = catalog.with_columns(ratings=pl.Series(ratings, dtype=RATINGS))
    return catalog if own else catalog.with_columns(source_label=pl.lit(None, pl.String))


def built(catalog, **settings):
    return dataset_of(catalog, balance="none", split={"folds": 4, "validation": 0.25}, **settings)


@pytest.mark.parametrize(
    ("votes", "own", "rule", "label", "note"),
    [
        ("ssa", True, None, "anger", None),
        ("ssa", False, None, "sadness", None),
        ("ssa", True, "majority", "sadness", None),
        ("hhjjsss", True, "majority", "happiness", None),
        ("", True, "majority", "anger", "1 clips have no votes"),
        ("", False, None, None, "1 clips of own have neither"),
        ("sa", True, "majority", None, "1 clips of own have tied votes, and are left out"),
        ("sa", True, {"ties": "label"}, "anger", None),
        ("sh", True, {"ties": "label"}, None, "tied votes"),
        ("sso", True, {"min_agreement": 0.66}, "sadness", None),
        ("sso", True, {"min_agreement": 0.67}, None, "1 clips of own have less agreement"),
        ("ooa", True, "majority", None, "1 clips of own have most votes for a label that"),
        ("ooa", True, "shares", None, "most votes"),
    ],
)
def test_votes_go_through_the_scheme_and_no_clip_leaves_unnoted(votes, own, rule, label, note):
    catalog = voted(votes, own)
    dataset = built(catalog, votes=rule, labels=CLASSES)
    for clips in (dataset.folds.clips, pool(dataset, catalog)):
        assert dict(clips["clip_id", "label"].rows()).get(CLIP) == label
        assert clips.height == catalog.height - (label is None)
    counts = [each for each in dataset.notes if each.startswith("1 clips")]
    assert [note in each for each in counts] == [True] * bool(note)


def test_drawn_ties_favour_no_class_and_owe_nothing_to_the_order_of_votes():
    ids = set(voted("")["clip_id"])
    one, other = (built(voted(v, clips=ids), votes={"ties": "draw"}) for v in ("as", "sa"))
    assert one.folds.equals(other.folds)
    assert one.classes == ["anger", "sadness"]


def test_votes_are_refused_where_they_cannot_be_used():
    with pytest.raises(EmodscError, match="no clip has raters' votes"):
        built(fake_catalog({"own": 4}), votes="majority")
    with pytest.raises(EmodscError, match=f"{CLIP} has the label `other`"):
        built(voted("aao"), votes="majority")
    assert built(voted("aao")).folds.clips.height == 24
    with pytest.raises(EmodscError, match=r"one\.model: it learns from one class"):
        params_for(dataset={"votes": "shares"}, experiment={"model": "svm"})


def test_shares_are_the_targets_and_a_tie_is_trained_on_but_never_scored(tmp_path):
    built(voted("ssaaho"), votes="shares", labels=CLASSES).write(tmp_path / "main.parquet")
    dataset = Dataset.read(tmp_path / "main.parquet")
    rows, task = dataset.rows.filter(clip_id=CLIP), Classes(tuple(dataset.classes))
    assert set(rows["split"]) == {"train"}
    assert task.encode(rows)[0].tolist() == pytest.approx([0.4, 0.2, 0.4], abs=1e-4)
    clips = dataset.folds.clips
    assert task.encode(clips).argmax(dim=1).equal(task.encode(clips.drop("shares")))


def test_the_probe_learns_what_only_the_minoritys_votes_show():
    torch.manual_seed(0)
    values, labels = torch.randn(400, 2), torch.arange(400) % 2
    values[:, 0] += 4 * labels
    shares = 0.6 * torch.eye(4)[labels] + 0.4 * torch.eye(4)[2 + (values[:, 1] > 0).long()]
    task = Classes(tuple("abcd"))
    training = TrainingSet([values], shares, task.weights(shares), torch.arange(400) // 100, task)
    logits = Probe().solve(training).held_out
    assert ((logits[:, 3] > logits[:, 2]) == (values[:, 1] > 0)).float().mean() > 0.9


@pytest.mark.parametrize(("kind", "published"), [(pl.String, 0.743), (pl.Float64, 0.849)])
def test_alpha_equals_krippendorffs_worked_example(kind, published):
    """Four observers and twelve units, some with a value missing."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    cells = [(unit, each) for row in observers for unit, each in enumerate(row) if each != "."]
    units, values = map(pl.Series, zip(*cells, strict=True))
    assert alpha(units, values.cast(kind)) == pytest.approx(published, abs=5e-4)


def test_agreement_counts_merged_labels_as_one_and_keeps_tied_clips():
    def found(votes):
        catalog = voted(votes)
        return agreement(catalog, ["own"], built(catalog, votes="majority").label_map)

    assert found("hj") == [("own", "label", 24, 48, 1)]
    assert found("hs")[0][2:] == (24, 48, pytest.approx(1 - 47 * 2 / (48**2 - 14**2 - 2 * 17**2)))
    assert alpha(pl.Series([0, 0]), pl.Series([1.0, 1.0])) is None


def test_raters_and_model_are_scored_against_the_same_others():
    votes = {"x": "aas", "y": "ss", "alone": "s", "untested": "as"}
    listed = [json.dumps([{"label": c} for c in v]) if v[1:] else None for v in votes.values()]
    clips = pl.DataFrame({"clip_id": list(votes), "ratings": listed})
    task = Classes(("a", "s"))
    answers = task.answers(np.array([[0.9, 0.1]] * 3))
    tested = pl.DataFrame({"clip_id": ["x", "y", "alone"], "seed": 0, **answers})
    # In x, each `a` faces a tie and the `s` faces `a`: the others say a for 2/3, and s for 1/3.
    assert rater_scores(task, clips, tested) == pytest.approx(
        {"clips": 2, "ratings": 5, "accuracy": 2 / 3, "model_accuracy": 1 / 3}
        | {"uar": (1 / 2 + 3 / 4) / 2, "model_uar": 1 / 2},
        abs=1e-5,
    )


def test_on_scales_a_rater_is_scored_against_the_others_mean():
    catalog = fake_catalog({"own": 4}, emotions=CLASSES)
    rng = np.random.default_rng(0)
    given = rng.normal(size=(24, 1)) + rng.normal(size=(24, 3))
    ratings = [[Rating(arousal=each)._asdict() for each in row] for row in given.tolist()]
    catalog = catalog.with_columns(ratings=pl.Series(ratings, dtype=RATINGS))
    task, clips = Scales(("arousal",)), built(catalog, targets=["arousal"]).folds.clips
    tested = catalog.select("clip_id", seed=0, **task.answers(given[:, :1]))

    def lin(own):
        others = (given.sum(axis=1, keepdims=True) - given).ravel() / 2
        (a, shared), (_, b) = np.cov(own.ravel(), others, ddof=0)
        return pytest.approx(2 * shared / (a + b + (own.mean() - others.mean()) ** 2), abs=1e-5)

    scores = rater_scores(task, clips, tested)
    assert (scores["ccc"], scores["model_ccc"]) == (lin(given), lin(given[:, [0, 0, 0]]))


def test_another_corpus_that_has_only_votes_is_scored_by_its_majority():
    labels = {"anger": "high", "happiness": "high", "sadness": "low"}
    clips = Classes(("high", "low")).judged(voted("ajhoss", own=False), labels)
    assert (clips.height, clips.filter(clip_id=CLIP)["label"].item()) == (24, "high")


@pytest.fixture
def crema(workspace, site, monkeypatch):
    """Sixteen clips. By voice every first take is mostly neutral, and by face all are afraid."""
    names = [
        f"{actor}_{sentence}_{emotion}_XX"
        for actor in range(1001, 1005)
        for sentence in ("DFA", "IOM")
        for emotion in ("ANG", "SAD")
    ]
    rows = ['"","A","D","F","H","N","S","fileName"']
    for place, name in enumerate(names):
        write_clip(workspace.raw / f"crema_d/AudioWAV/{name}.wav", voice(place))
        counts = "1,0,0,0,3,0" if "DFA" in name else "0,0,0,0,1,3"
        rows += [
            f'"{100001 + place}",{counts},"{name}"',
            f'"{200001 + place}",0,0,9,0,0,0,"{name}"',
        ]
    site.files["/tabulatedVotes.csv"] = table = "\n".join(rows).encode()
    monkeypatch.setattr(crema_d_votes, "SHA256", hashlib.sha256(table).hexdigest())
    monkeypatch.setattr(crema_d_votes, "_OWNERS", site.url)
    return params_for(["crema_d"], {"votes": "majority"})


def test_crema_ds_votes_are_fetched_once_and_only_if_asked_for(workspace, site, crema):
    plain = run_catalog(workspace, params_for(["crema_d"]))
    assert (site.requests, plain["ratings"].count()) == ([], 0)
    catalog = run_catalog(workspace, crema)
    assert catalog.drop("ratings").equals(plain.drop("ratings"))
    assert [each["label"] for each in catalog["ratings"][0]] == ["anger", *["neutral"] * 3]
    crema_d_votes.fetch_votes(workspace, crema.corpus("crema_d"))
    assert len(site.requests) == 1


def test_other_votes_than_the_owners_are_refused_and_a_copys_own_are_used(workspace, site, crema):
    table = site.files["/tabulatedVotes.csv"]
    site.files["/mirror/tabulatedVotes.csv"] = table + b"\n"
    options = {"crema_d": {"mirror": f"{site.url}/mirror"}}
    with pytest.raises(EmodscError, match=r"SHA256 checksum is .* in your copy"):
        run_catalog(workspace, params_for(["crema_d"], {"votes": "majority"}, None, options))
    (workspace.raw / "crema_d/tabulatedVotes.csv").write_bytes(table)
    assert run_catalog(workspace, crema)["ratings"].count() == 16
    assert [path for path, _ in site.requests] == ["/mirror/tabulatedVotes.csv"]


@pytest.mark.parametrize("model", [{"model": "probe"}, {"model": "cnn1d", "train": {"epochs": 2}}])
def test_shares_train_and_the_pages_show_the_raters(workspace, crema, model):
    split = {"test": 0.25, "validation": 0.25}
    dataset = {"votes": "shares", "split": split, "balance": "weights"}
    params = params_for(["crema_d"], dataset, {"features": ["spectral162"], **model})
    run_to_results(workspace, params)
    metrics = json.loads((workspace.report("one") / "metrics.json").read_text())
    # Of 16 votes, the two for anger are for no class, and two are against the others.
    assert metrics["raters"]["ratings"] == 14
    assert metrics["raters"]["uar"] == (1 + 3 / 4) / 2
    assert metrics["raters"]["model_uar"] == metrics["test"]["uar"]
    write_report(workspace, params)
    write_card(workspace, params)
    assert ">0.875<" in workspace.results_page.read_text()
    assert "class (nominal)" in workspace.card.read_text()
