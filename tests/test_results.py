"""Trained models: their reports, comparing them, and using them elsewhere."""

import json
import os
import shutil

import numpy as np
import onnxruntime
import polars as pl
import pytest
import scipy.signal
import soundfile
import torch
from builders import params_for, run_catalog, run_here, run_to_results, voice, write_clip
from ruamel.yaml import YAML
from sklearn.metrics import balanced_accuracy_score
from typer.testing import CliRunner

import emodsc
from emodsc.cli.main import app
from emodsc.corpora.voices import generate
from emodsc.evaluation.other_corpus import score_corpus
from emodsc.inference.onnx import Calibrated, export_network, export_onnx
from emodsc.models.registry import MODELS
from emodsc.pipeline.compare import compare
from emodsc.pipeline.workspace import Workspace
from emodsc.report.card import write_card
from emodsc.report.results import write_report
from emodsc.tasks.classes import Classes

LABELS = {"anger": "<b>x</b>", "sadness": "=1+1", "neutral": "neutral"}
DATA = {"corpora": ["synthetic"], "labels": LABELS, "split": {"test": 0.5}}
QUICK = {"epochs": 6, "learning_rate": 0.001, "batch_size": 8, "seeds": [0, 1]}
DOCUMENT = {
    "datasets": {"main": DATA, "shared": {**DATA, "split": {"by": "recording", "test": 0.5}}},
    "features": {"spectrogram": {"bins": 67}},
    "experiments": {
        "good": {"dataset": "main", "model": "cnn1d", "augment": ["noise"], "train": QUICK},
        "idle": {"dataset": "main", "model": "cnn1d", "train": {**QUICK, "learning_rate": 1e-9}},
        "leaky": {"dataset": "shared", "model": "cnn1d", "train": {"epochs": 1}},
        "mel": {
            "dataset": "main",
            "model": {"model": "transformer", "frames": 200},
            "train": {"epochs": 1},
        },
        "dual": {
            "dataset": "main",
            "model": {"model": "dual_encoder", "pretraining_epochs": 1},
            "train": {"epochs": 1},
        },
    },
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    workspace, params = Workspace(tmp_path_factory.mktemp("trained")), params_for(**DOCUMENT)
    generate(workspace.raw / "synthetic", takes=2)
    YAML().dump(DOCUMENT, workspace.params)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMODSC_STORE", str(workspace.root / "store"))
        run_to_results(workspace, params)
        write_card(workspace, params)
        write_report(workspace, params)
    return workspace


def report(workspace, experiment, file):
    return json.loads((workspace.report(experiment) / f"{file}.json").read_text())


def predicted(workspace, experiment):
    return pl.read_parquet(workspace.report(experiment) / "predictions.parquet").filter(
        split="test"
    )


def test_breakdowns_equal_scikit_learns_and_augmented_clips_stay_out_of_the_headline(trained):
    groups = {row["group"]: row for row in report(trained, "good", "test/groups")}
    rows, test = predicted(trained, "good"), report(trained, "good", "metrics")["test"]
    women = rows.filter(gender="female")
    expected = balanced_accuracy_score(women["label"], women["predicted"])
    assert groups["gender female"]["uar"] == pytest.approx(expected, abs=1e-6)
    assert set(rows["view"]) == {"original"}
    assert groups["view noise"]["clips"] == test["clips"] == 24
    assert test["uar_low"] <= test["uar"] == groups["view original"]["uar"] <= test["uar_high"]


def test_the_test_set_has_a_fingerprint(trained):
    good, idle, leaky = (
        report(trained, n, "metrics")["test_set"] for n in ("good", "idle", "leaky")
    )
    assert good == idle != leaky


def test_two_experiments_compare_only_on_one_test_set(trained):
    settings, scores = compare(trained.root, "idle", "good")
    assert ("idle / good", "train.learning_rate", "1e-09", "0.001") in settings
    assert scores[0][3] == report(trained, "good", "metrics")["test"]["uar"]
    assert scores[0][5] < scores[0][4] < scores[0][6]
    assert compare(trained.root, "good", "good").scores[0][-1] == "within noise"
    assert (
        compare(trained.root, "good", "leaky").scores[0][-1] == "not comparable: another protocol"
    )
    with pytest.raises(emodsc.EmodscError, match="no Git revision, and no experiment"):
        compare(trained.root, "--output=x", "good")


@pytest.mark.parametrize("name", ["good", "mel", "dual"])
def test_a_copied_folder_predicts_what_evaluation_stored(trained, tmp_path, name):
    model = emodsc.load_model(shutil.copytree(trained.model(name), tmp_path / "model"))
    for (clip_id,), rows in list(predicted(trained, name).group_by("clip_id", maintain_order=True))[
        :4
    ]:
        path = trained.raw / f"{clip_id}.wav"
        for found in (*model.predict_files([path]), model.predict(*soundfile.read(path))):
            expected = rows["probabilities"].to_numpy().mean(axis=0)
            np.testing.assert_allclose(list(found.probabilities.values()), expected, atol=1e-4)


def test_the_folder_has_a_card_and_no_pickle(trained):
    assert {path.suffix for path in trained.model("good").iterdir()} == {
        ".json",
        ".md",
        ".safetensors",
    }
    card = (trained.model("good") / "README.md").read_text()
    uar = report(trained, "good", "metrics")["test"]["uar"]
    assert all(text in card for text in ("unseen speakers", "CC0", f"{uar:.3f}", r"\<b\>x"))


def test_predict_takes_folders_windows_long_files_and_reports_bad_ones(trained, tmp_path):
    loud, quiet = (
        np.resize(
            soundfile.read(trained.raw / f"synthetic/synthetic_f1_{emotion}_1.wav")[0], 15 * 16_000
        )
        for emotion in ("anger", "sadness")
    )
    write_clip(
        tmp_path / "in/long.flac", np.concatenate([loud, np.zeros(3 * 16_000), quiet, quiet[:8000]])
    )
    (tmp_path / os.fsdecode(b"in/z\xf6.wav")).write_bytes(b"")
    done = CliRunner().invoke(
        app, ["predict", str(trained.model("good")), str(tmp_path / "in"), "--csv", "--window=3"]
    )
    table = pl.read_csv(done.stdout.encode())
    assert done.exit_code == 1
    assert table["start"].to_list() == [*range(0, 33, 3), None]
    assert table["end"][-2] == 33.5
    assert table["error"].drop_nulls().to_list() == ["silent", "unreadable: the file is empty"]
    assert (table["emotion"][0], table["emotion"][7]) == ("<b>x</b>", "'=1+1")


def test_another_corpus_is_scored_and_a_heard_one_refused(trained, workspace):
    model = emodsc.load_model(trained.model("good"))
    for seed, name in enumerate(["03a01Wa", "08a01Ta", "09a01Wa", "10a01La"]):
        write_clip(workspace.raw / f"emodb/{name}.wav", voice(seed))
    scores = score_corpus(workspace, model, params_for().corpus("emodb"), run_here)
    assert (scores["clips"], scores["clips_of_other_classes"]) == (3, 1)
    assert scores["scored_classes"] == "<b>x</b>, =1+1"
    with pytest.raises(emodsc.EmodscError, match="4 of the speakers of synthetic"):
        score_corpus(trained, model, params_for().corpus("synthetic"), run_here)
    heard = pl.read_parquet(trained.dataset("main")).filter(split="train")["clip_id"][0]
    shutil.copy(trained.raw / f"{heard}.wav", workspace.raw / "emodb/11a01Wa.wav")
    with pytest.raises(emodsc.EmodscError, match="1 of the recordings of emodb"):
        score_corpus(workspace, model, params_for().corpus("emodb"), run_here)


def test_a_class_that_the_corpus_lacks_is_an_answer_only_in_the_second_score(trained, workspace):
    model = emodsc.load_model(trained.model("good"))
    for network in model.networks:
        network.head[-1].weight.data[:] = 0
        network.head[-1].bias.data = torch.tensor([2.0, 0, 5])
    assert model.classes == ["<b>x</b>", "=1+1", "neutral"]
    for seed, name in enumerate(["03a01Wa", "08a01Ta"]):
        write_clip(workspace.raw / f"emodb/{name}.wav", voice(seed))
    scores = score_corpus(workspace, model, params_for().corpus("emodb"), run_here)
    assert (scores["uar"], scores["with_all_classes"]["uar"]) == (0.5, 0)


def test_scoring_another_corpus_forgets_no_measures(workspace, monkeypatch):
    generate(workspace.raw / "synthetic", speakers=1, takes=1)
    write_clip(workspace.raw / "emodb/03a01Wa.wav", voice())
    before = run_catalog(workspace, params_for())
    run_catalog(workspace, params_for(["emodb"]))
    run_catalog(workspace, params_for(trim={"mode": "none"}))
    monkeypatch.delattr("emodsc.audio.clips.decoding")
    assert run_catalog(workspace, params_for()).equals(before)


def test_one_path_is_one_file_and_hum_gets_no_emotion(trained, tmp_path):
    hum = write_clip(tmp_path / "hum.wav", 0.01 * np.sin(np.arange(48_000) * np.pi / 160))
    for path in (hum, str(hum)):
        (found,) = emodsc.load_model(trained.model("good")).predict_files(path)
        assert (found.emotion, found.error) == (None, "no speech")


def test_the_answers_are_the_same_at_a_higher_rate_and_with_an_offset(trained):
    model, rng = emodsc.load_model(trained.model("good")), np.random.default_rng(0)
    treble = scipy.signal.butter(12, 10_000, "highpass", fs=44_100, output="sos")
    for path in sorted(trained.raw.glob("synthetic/*_f1_*_1.wav")):
        samples, rate = soundfile.read(path)
        wide = scipy.signal.resample_poly(samples, 441, 160)
        wide += scipy.signal.sosfilt(treble, rng.normal(0, 0.1 * samples.std(), len(wide)))
        expected = pytest.approx(model.predict(samples, rate).probabilities, abs=0.1)
        assert model.predict(wide, 44_100).probabilities == expected
        assert model.predict(samples + 0.1, rate).probabilities == expected


def test_all_of_a_long_clip_counts_for_a_network_of_fixed_length(trained):
    model = emodsc.load_model(trained.model("mel"))
    parts = [voice(seed, 0.6) for seed in range(8)]
    whole = model.predict(np.concatenate(parts), 16_000).probabilities
    for place in range(8):
        changed = np.concatenate([*parts[:place], voice(99, 0.6), *parts[place + 1 :]])
        assert model.predict(changed, 16_000).probabilities != pytest.approx(whole, abs=1e-5)


def test_onnx_gives_the_stored_probabilities(trained, tmp_path):
    assert export_onnx(trained.model("good"), tmp_path / "out") == 2
    features = emodsc.load_features(trained.root, experiment="good", split="test")
    session = onnxruntime.InferenceSession(tmp_path / "out/fold0-seed1.onnx")
    stored = predicted(trained, "good").filter(seed=1)["probabilities"].to_numpy()
    np.testing.assert_allclose(session.run(None, {"input0": features.values})[0], stored, atol=1e-4)
    assert "emodsc predict" not in (tmp_path / "out/README.md").read_text()
    with pytest.raises(emodsc.EmodscError, match="is for onnxruntime"):
        emodsc.load_model(tmp_path / "out")
    with pytest.raises(emodsc.EmodscError, match="no ONNX form"):
        export_onnx(trained.model("dual"), tmp_path / "other")


@pytest.mark.parametrize("name", ["fused", "cnn_transformer", "lstm_attention"])
def test_each_kind_of_layer_exports_to_onnx(tmp_path, name):
    model = MODELS.create({"model": name})
    mel = (128, 128) if name == "cnn_transformer" else (16, 32)
    shapes = [{"spectral162": (162,), "image": (32, 32), "mel": mel}[each] for each in model.inputs]
    network = Calibrated(model.build(shapes, 3), Classes(tuple("abc")), 0.25).eval()
    export_network(network, shapes, tmp_path / "a.onnx")
    inputs = [torch.randn(1, *shape) for shape in shapes]
    feed = {f"input{place}": each.numpy() for place, each in enumerate(inputs)}
    (found,) = onnxruntime.InferenceSession(tmp_path / "a.onnx").run(None, feed)
    np.testing.assert_allclose(found, network(*inputs).detach(), atol=1e-4)


def test_both_pages_open_in_a_browser(trained, page):
    problems = []
    page.on("console", lambda message: problems.append(message.text))
    page.goto(trained.results_page.as_uri())
    rankings = [table.locator("a").all_inner_texts() for table in page.locator(".ranking").all()]
    assert (rankings[0][0], set(rankings[0]), rankings[1]) == (
        "good",
        {"good", "idle", "mel", "dual"},
        ["leaky"],
    )
    assert "<b>x</b>" in page.locator("#good .heat").inner_text()
    page.get_by_role("link", name="data card").click()
    page.wait_for_function("() => document.querySelector('audio')?.duration > 0.5")
    assert page.evaluate("document.querySelector('figure img').naturalWidth") == 128
    assert "<b>x</b>" in page.locator(".heat").first.inner_text()
    assert problems == []
