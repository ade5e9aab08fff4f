"""What a released emodsc stored opens whole, and its models give their recorded answers."""

import json
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.signal
import soundfile
from builders import params_for, run_to_results

import emodsc
from emodsc.corpora.voices import generate
from emodsc.dataset.catalog import read_catalog
from emodsc.features import chroma
from emodsc.models.baselines import tdnn as tdnn_network
from emodsc.pipeline.compare import compare
from emodsc.pipeline.evaluation import evaluate_experiment
from emodsc.pipeline.params import load_params
from emodsc.pipeline.workspace import Workspace
from emodsc.report.card import write_card
from emodsc.report.ranking import read_results
from emodsc.report.results import write_report

MODELS = [
    *("cnn1d", "fused", "cnn_transformer", "cnn_blstm_attention", "chunks_blstm_attention"),
    *("resnet50", "dual_encoder", "tdnn", "probe", "svm"),
]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parent / "released/version1.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (root / member.name).parent.mkdir(parents=True, exist_ok=True)
            (root / member.name).write_bytes(archive.extractfile(member).read())
    return root


@pytest.fixture
def released(unpacked, monkeypatch):
    monkeypatch.chdir(unpacked)
    return Workspace(unpacked)


def log_odds(probabilities):
    return np.log(probabilities["anger"] / probabilities["fear"])


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_gives_its_recorded_answers(released, name):
    recorded = json.loads((released.root / "answers.json").read_text())[name]
    clips = [released.raw / "synthetic" / file for file in recorded]
    found = emodsc.load_model(released.model(name)).predict_files(clips)
    expected = list(map(log_odds, recorded.values()))
    assert np.ptp(expected) > 1e-4
    np.testing.assert_allclose(
        [log_odds(each.probabilities) for each in found], expected, atol=0.02 * np.ptp(expected)
    )


@pytest.mark.parametrize("name", ["fused", "cnn_transformer", "probe", "svm"])
def test_released_shards_and_data_sets_score_as_they_did(released, name):
    metrics, predictions = (
        released.report(name) / f for f in ("metrics.json", "predictions.parquet")
    )
    before, answers = json.loads(metrics.read_text()), pl.read_parquet(predictions)
    evaluate_experiment(released, name, load_params(released.params).experiment(name))
    after = json.loads(metrics.read_text())
    assert (after["test_set"], after["test"]["uar"]) == (before["test_set"], before["test"]["uar"])
    order = ("clip_id", "fold")
    np.testing.assert_allclose(
        pl.read_parquet(predictions).sort(order)["probabilities"].to_numpy(),
        answers.sort(order)["probabilities"].to_numpy(),
        atol=1e-5,
    )


def test_a_released_catalog_index_and_metrics_open(released):
    params = load_params(released.params)
    assert read_catalog(released.catalog)["audio_hash"].n_unique() == 8
    loaded = emodsc.load_features(released.root, experiment="cnn_transformer")
    assert (len(loaded.values), loaded.values[0].shape[0], loaded.classes[0]) == (8, 128, "anger")
    assert compare(released.root, "cnn1d", "tdnn").scores[0][:2] == ("cnn1d / tdnn", "uar")
    rankings = read_results(released, params).rankings
    assert {row.experiment for rows in rankings for row in rows} == set(MODELS)
    write_card(released, params)
    write_report(released, params)
    assert all(name in released.results_page.read_text() for name in MODELS)


def test_a_released_model_answers_alike_at_a_higher_rate(released):
    model = emodsc.load_model(released.model("cnn1d"))
    samples, rate = soundfile.read(released.raw / "synthetic/synthetic_f1_anger_1.wav")
    wide = model.predict(scipy.signal.resample_poly(samples, 441, 160), 44_100)
    assert model.saved.sample_rate == rate
    assert wide.probabilities == pytest.approx(model.predict(samples, rate).probabilities, abs=0.02)


@pytest.mark.parametrize(
    ("model", "module", "constant", "value", "part"),
    [
        ("cnn1d", chroma, "_TUNINGS", chroma._TUNINGS + 0.3, "the feature of input 0"),
        ("tdnn", tdnn_network, "_LAYERS", ((5, 1, 1), *tdnn_network._LAYERS[1:]), "the network"),
    ],
    ids=["feature", "network"],
)
def test_a_model_refuses_to_load_once_a_constant_has_changed(
    workspace, monkeypatch, model, module, constant, value, part
):
    generate(workspace.raw / "synthetic", speakers=3, takes=1)
    run_to_results(workspace, params_for(experiment={"model": model, "train": {"epochs": 3}}))
    assert emodsc.load_model(workspace.model("one")).saved.written_by
    monkeypatch.setattr(module, constant, value)
    with pytest.raises(emodsc.EmodscError, match=f"other answers .*: {part} has changed"):
        emodsc.load_model(workspace.model("one"))
