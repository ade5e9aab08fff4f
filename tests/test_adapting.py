"""Adapting to a speaker without labels, and standardising within each."""

import json

import numpy as np
import polars as pl
import pytest
import torch
from builders import params_for, run_to_results
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import scale

import emodsc
from emodsc import EmodscError
from emodsc.corpora.voices import generate
from emodsc.inference.adapt import decoded
from emodsc.inference.standardise import by_speaker
from emodsc.models.base import TrainingSet
from emodsc.models.probe.discriminants import group_offsets
from emodsc.models.probe.settings import Probe
from emodsc.tasks.classes import Classes

TASK, WIDTH = Classes(tuple("abcd")), 12
MEANS = torch.randn(4, WIDTH, generator=torch.Generator().manual_seed(0))


def speak(labels, spread=1.5):
    """One speaker, whose offset is about as large as the classes' distances."""
    return MEANS[labels] + spread * torch.randn(WIDTH) + 0.7 * torch.randn(len(labels), WIDTH)


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    labels, voices = torch.arange(1600) % 4, torch.arange(1600) // 20
    values = torch.cat([speak(each) for each in labels.split(20)])
    made = Probe().solve(TrainingSet([values], labels, torch.ones(1600), voices % 4, TASK, voices))
    loaded = Probe().build([(WIDTH,)], 4)
    loaded.load_state_dict(made.network.state_dict())
    return loaded.requires_grad_(False)


def answers(network, values, speakers=None, **options):
    speakers = ["one"] * len(values) if speakers is None else speakers
    return decoded(network, TASK, 1, network.evidence(values), speakers, **options)


def gain(network, others, spread):
    """Return what adapting adds to the accuracy on one more clip, whose class `others` is told."""
    torch.manual_seed(1)
    right = []
    for number in range(400):
        labels = torch.tensor([*others(number // 4 % 4, label := number % 4), label])
        values = speak(labels, spread)
        found = answers(network, values)[-1], network(values)[-1]
        right.append([int(each.argmax()) == label for each in found])
    return np.subtract(*np.mean(right, axis=0))


@pytest.mark.parametrize("spread", [1.5, 3], ids=["new voices", "a new source"])
@pytest.mark.parametrize(
    ("others", "least"),
    [
        (lambda usual, own: [0, 1, 2, 3] * 5, 0.15),
        (lambda usual, own: [usual] * 20, 0),
        (lambda usual, own: [0] * 16 + [1, 2, 3, usual], 0),
        (lambda usual, own: [own] * 20, -0.02),
        (lambda usual, own: [usual], -0.02),
    ],
    ids=["mixed", "one class", "mostly one", "the clip's own class", "one other clip"],
)
def test_adapting_gains_on_mixed_clips_and_is_safe_on_any(network, others, least, spread):
    assert gain(network, others, spread) >= least


def test_a_clip_depends_on_its_own_speaker_alone_and_in_any_order(network):
    torch.manual_seed(0)
    one, other = (speak(torch.arange(8) % 4) for _ in range(2))
    speakers = [*"a" * 8, *"b" * 5, "c", None, None]
    found = answers(network, torch.cat([one.flip(0), other]), speakers)
    torch.testing.assert_close(found[:8].flip(0), answers(network, one))
    torch.testing.assert_close(found[13:], network(other[5:]).softmax(dim=1))
    torch.testing.assert_close(found.sum(dim=1), torch.ones(16))


def test_ruled_out_classes_far_values_and_copies_give_probabilities(network):
    values = torch.cat([1e4 * MEANS, MEANS[[0, 0, 0]]])
    found = answers(network, values, allowed=torch.tensor([False, True, True, False]))
    assert not found[:, [0, 3]].any()
    torch.testing.assert_close(found.sum(dim=1), torch.ones(7))


def test_a_speakers_offset_is_least_squares_whatever_classes_the_speaker_has():
    torch.manual_seed(0)
    labels = torch.tensor([0, 0, 0, 1, 1, 2, 2, 2, 2, 0, 1, 2])
    groups, rows = torch.arange(12) // 4, torch.randn(12, 2)
    design = torch.cat([torch.eye(3)[labels], torch.eye(3)[groups]], dim=1)
    expected = np.linalg.lstsq(design, rows, rcond=1e-4)[0][3:]
    found = group_offsets(rows, design[:, :3], groups).numpy()
    np.testing.assert_allclose(found - found[0], expected - expected[0], atol=0.01)


@given(st.lists(st.integers(0, 2), min_size=1, max_size=12), st.integers(0, 99))
def test_standardising_equals_scikit_learns_for_each_speaker(speakers, seed):
    rng = np.random.default_rng(seed)
    groups = [np.flatnonzero(np.equal(speakers, each)).tolist() for each in set(speakers)]
    table = rng.normal(5, 3, (len(speakers), 4)).astype("float32")
    series = [rng.normal(5, 3, (4, rng.integers(1, 6))).astype("float32") for _ in speakers]
    flat, framed = by_speaker(table, groups), by_speaker(series, groups)
    for own in groups:
        np.testing.assert_allclose(flat[own], scale(table[own].astype(float)), atol=1e-3)
        ours, given = (np.hstack([each[n] for n in own]).T for each in (framed, series))
        np.testing.assert_allclose(ours, scale(given.astype(float)), atol=1e-3)


def results(workspace, **experiment):
    dataset = {"split": {"folds": 3, "validation": 0}}
    run_to_results(workspace, params_for(dataset=dataset, experiment=experiment))
    folder = workspace.report("one")
    metrics = json.loads((folder / "metrics.json").read_text())
    return metrics, pl.read_parquet(folder / "predictions.parquet")


@pytest.mark.parametrize(
    ("adapt", "experiment"),
    [
        ("speaker", {"model": "probe", "features": ["spectral162"]}),
        ("standardise", {"model": "svm", "features": ["spectral162"]}),
        ("standardise", {"model": {"model": "tdnn", "width": 4}, "train": {"epochs": 1}}),
    ],
)
def test_adapted_scores_stand_beside_the_same_plain_ones(workspace, adapt, experiment):
    generate(workspace.raw / "synthetic", speakers=6, takes=1)
    plain, _ = results(workspace, **experiment)
    metrics, rows = results(workspace, adapt=adapt, **experiment)
    adapted = metrics.pop("adapted")
    assert metrics == plain
    assert adapted["protocol"].startswith("unseen speakers, ")
    assert adapted["protocol"] in (workspace.model("one") / "README.md").read_text()
    assert adapted["uar"] == pytest.approx(
        balanced_accuracy_score(rows["label"], rows["adapted_predicted"]), abs=1e-5
    )
    assert not rows["adapted_confidence"].equals(rows["confidence"])


def test_python_adapts_as_the_stages_do(workspace):
    generate(workspace.raw / "synthetic", speakers=6, takes=1)
    metrics, _ = results(workspace, model="probe", features=["spectral162"], adapt="speaker")
    paths = sorted((workspace.raw / "synthetic").rglob("*.wav"))
    clips = [emodsc.parse_clip("synthetic", each.name) for each in paths]
    rows = [
        (str(path), clip.emotion, clip.speaker) for path, clip in zip(paths, clips, strict=True)
    ]
    table = pl.DataFrame(rows, ["path", "emotion", "speaker"], orient="row")
    quiet = {"features": "spectral162", "progress": False}
    found = emodsc.cross_validate(table, folds=3, adapt="speaker", **quiet)
    assert found.adapted["protocol"] == metrics["adapted"]["protocol"] in repr(found)
    assert found.adapted["uar"] == pytest.approx(
        balanced_accuracy_score(*found.predictions["label", "adapted_predicted"]), abs=1e-5
    )
    # With the true labels it would be sure of every clip, adapted or not.
    labels = table["emotion"].shuffle(0)
    fitted = emodsc.EmotionClassifier(**quiet).fit(paths, labels, table["speaker"])
    adapted = fitted.predict_proba(paths, speakers=table["speaker"])
    assert not np.allclose(adapted, fitted.predict_proba(paths), atol=1e-6)
    fitted.save(workspace.root / "saved")
    model = emodsc.load_model(workspace.root / "saved")
    again = model.predict_files(paths, speakers=table["speaker"])
    np.testing.assert_allclose([[*each.values.values()] for each in again], adapted, atol=1e-4)
    with pytest.raises(EmodscError, match="cannot adapt"):
        fitted.fit(paths, table["emotion"]).predict(paths, speakers=table["speaker"])


def test_what_cannot_adapt_says_why(workspace):
    with pytest.raises(EmodscError, match="Any model takes `adapt: standardise`"):
        params_for(experiment={"adapt": "speaker"})
    generate(workspace.raw / "synthetic", speakers=3, takes=1)
    with pytest.raises(EmodscError, match="under four named speakers"):
        results(workspace, model="probe", features=["spectral162"], adapt="speaker")
