import json

import numpy as np
import polars as pl
import pytest
from builders import params_for, run_to_results
from sklearn.metrics import accuracy_score

import emodsc
from emodsc.corpora.voices import generate
from emodsc.inference.onnx import export_onnx
from emodsc.models.saved import SavedModel, speaker_hash

SPLIT = {"split": {"folds": 2, "validation": 0.3}}


def trained(workspace, **experiment):
    settings = {"features": ["spectral162"], **experiment}
    run_to_results(workspace, params_for(dataset=SPLIT, experiment=settings))
    metrics = json.loads((workspace.report("one") / "metrics.json").read_text())
    return SavedModel.read(workspace.model("one")), metrics


@pytest.fixture(autouse=True)
def voices(workspace):
    generate(workspace.raw / "synthetic", speakers=4, takes=1)


def test_the_final_probe_is_one_fitted_on_all_clips_and_changes_no_score(workspace, tmp_path):
    before, scores = trained(workspace, model="probe")
    weights = (workspace.model("one") / before.runs[0].weights).stat().st_ino
    after, again = trained(workspace, model="probe", final=True)
    assert again == scores
    assert (workspace.model("one") / after.runs[0].weights).stat().st_ino == weights
    clips = pl.read_parquet(workspace.catalog)
    assert {speaker_hash(each) for each in clips["take"]} <= set(after.heard)
    paths = [workspace.root / each for each in clips["path"]]
    on_all = emodsc.EmotionClassifier(features="spectral162", progress=False)
    on_all.fit(paths, clips["emotion"], clips["speaker"])
    answers = list(emodsc.load_model(workspace.model("one")).predict_files(paths))
    chances = [list(each.probabilities.values()) for each in answers]
    np.testing.assert_allclose(chances, on_all.predict_proba(paths), atol=1e-4)
    assert accuracy_score(clips["emotion"], [each.emotion for each in answers]) > 0.5
    assert "learnt from all clips" in (workspace.model("one") / "README.md").read_text()
    assert export_onnx(workspace.model("one"), tmp_path / "onnx") == 1


def test_a_final_network_takes_the_folds_epochs_and_temperature_and_is_kept(workspace):
    settings = {"model": "cnn1d", "train": {"epochs": 3, "seeds": [4]}, "final": True}
    saved, _ = trained(workspace, **settings)
    assert len(saved.final.history) == saved.final.epoch == max(run.epoch for run in saved.runs)
    assert saved.final.temperature == pytest.approx(np.mean([r.temperature for r in saved.runs]))
    weights = workspace.model("one") / "final-seed4.safetensors"
    made = weights.stat().st_ino
    assert trained(workspace, **settings)[0] == saved
    assert weights.stat().st_ino == made
