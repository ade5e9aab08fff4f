import json

import numpy as np
import opensmile
import polars as pl
import pytest
import torch
from builders import params_for, replace_rows, run_to_results, voice, write_clip
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import emodsc
from emodsc import EmodscError
from emodsc.corpora.voices import generate
from emodsc.dataset.dataset import Dataset
from emodsc.inference.onnx import export_onnx
from emodsc.models.base import TrainingSet
from emodsc.models.baselines.settings import Svm
from emodsc.models.probe.settings import Probe
from emodsc.pipeline.evaluation import evaluate_experiment
from emodsc.pipeline.training import train_experiment
from emodsc.tasks.classes import Classes
from emodsc.training.inner import inner_folds


def sample(shape=(10,), classes=3, rows=120):
    torch.manual_seed(0)
    labels = torch.arange(rows) % 3
    values = 5 + 3 * (torch.randn(rows, *shape) + 0.7 * torch.randn(3, *shape)[labels])
    task = Classes(tuple("abcde"[:classes]))
    return TrainingSet([values], labels, torch.ones(rows), torch.arange(rows) // 3 % 4, task)


def is_affine_in(ours, theirs):
    design = np.column_stack([theirs, np.ones(len(theirs))])
    nearest = design @ np.linalg.lstsq(design, ours.numpy(), rcond=1e-4)[0]
    return np.allclose(nearest, ours, atol=0.01 * float(ours.std()))


@torch.no_grad()
def test_a_probe_of_one_block_is_scikit_learns_discriminant_recalibrated():
    made = sample()
    (values,), labels, fold = made.inputs, made.targets, made.folds == 0
    network, held_out, _ = Probe(shrinkages=0.001).solve(made)
    whole = LinearDiscriminantAnalysis().fit(values, labels).decision_function(values)
    without = LinearDiscriminantAnalysis().fit(values[~fold], labels[~fold])
    assert is_affine_in(network(values), whole)
    assert np.mean(network(values).argmax(dim=1).numpy() == whole.argmax(axis=1)) > 0.95
    assert is_affine_in(held_out[fold], without.decision_function(values[fold]))
    assert not is_affine_in(held_out[fold], whole[fold])


def test_a_probe_gives_most_weight_to_the_layer_that_tells_the_classes_apart():
    made = sample((4, 2, 5), rows=600)
    made.inputs[0][:, [0, 1, 3]] = torch.randn(600, 3, 2, 5)
    shares = Probe().solve(made).chosen["block_shares"]
    assert shares[2] > 1.2 * max(shares[:2] + shares[3:])


@torch.no_grad()
def test_the_svm_is_scikit_learns_after_saving_and_loading():
    made = sample()
    (values,) = made.inputs
    loaded = Svm().build([(10,)], 3)
    loaded.load_state_dict(Svm(costs=3).solve(made).network.state_dict())
    theirs = make_pipeline(StandardScaler(), OneVsRestClassifier(SVC(C=3)))
    theirs.fit(values.numpy(), made.targets.numpy())
    new = values + torch.randn_like(values)
    np.testing.assert_allclose(loaded(new), theirs.decision_function(new.numpy()), atol=0.01)


@pytest.mark.parametrize("model", [Probe(), Svm()])
@torch.no_grad()
def test_constant_values_a_lone_clip_and_an_absent_class_do_no_harm(model):
    made = sample(classes=5)
    made.inputs[0][:, :2], made.targets[0] = 7, 3
    network, held_out, _ = model.solve(made)
    predicted = network(*made.inputs).argmax(dim=1)
    assert held_out.isfinite().all()
    assert 4 not in predicted
    assert (predicted == made.targets).float().mean() > 0.6


@given(st.lists(st.sampled_from([None, *"abcdefg"]), min_size=2, max_size=30), st.integers(0, 9))
def test_inner_folds_keep_speakers_and_the_views_of_a_recording_together(speakers, seed):
    clips = {"speaker": speakers, "take": [f"take {n}" for n in range(len(speakers))]}
    rows = pl.DataFrame(clips, schema_overrides={"speaker": pl.String})
    rows = pl.concat([rows, rows]).with_columns(corpus=pl.lit("one"))
    rows = rows.with_columns(fold=inner_folds(rows, seed).numpy())
    assert rows["fold"].n_unique() > 1
    for column in ["take"] + ["speaker"] * (len(set(speakers)) > 1):
        folds = rows.drop_nulls(column).group_by(column).agg(pl.col("fold").n_unique())
        assert set(folds["fold"]) <= {1}


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        ({"train": {"epochs": 3}}, "takes only `seeds`. Remove `epochs`"),
        ({"features": ["embedding", "mel"]}, "fixed size, not mel"),
        ({"augment": ["specaugment"]}, "specaugment is for training batches"),
        ({"tune": {"space": {"learning_rate": [0.1]}}}, "unknown setting `learning_rate`"),
    ],
)
def test_settings_that_would_do_nothing_are_refused(experiment, message):
    with pytest.raises(EmodscError, match=message):
        params_for(experiment={"model": "probe", **experiment})


@pytest.mark.parametrize("name", ["probe", "svm"])
def test_a_refit_learns_from_validation_but_scores_it_unheard_and_never_reads_test(workspace, name):
    generate(workspace.raw / "synthetic", speakers=5, takes=1)
    settings = {"features": ["spectral162", "egemaps"], "augment": ["noise"]}
    params = params_for(experiment={"model": name, **settings})
    experiment, folder = params.experiment("one"), workspace.model("one")
    run_to_results(workspace, params)
    found = pl.read_parquet(workspace.report("one") / "predictions.parquet")
    weights = (folder / "fold0-seed0.safetensors").read_bytes()
    metrics = json.loads((workspace.report("one") / "metrics.json").read_text())
    assert metrics["test"]["uar"] > 0.25
    assert export_onnx(folder, workspace.root / "onnx") == 1

    dataset = Dataset.read(workspace.dataset("main"))
    rows = dataset.rows.with_columns(
        label=pl.when(split="test").then(pl.col("label").shuffle(1)).otherwise("label")
    )
    replace_rows(workspace.dataset("main"), rows)
    train_experiment(workspace, "one", experiment)
    assert (folder / "fold0-seed0.safetensors").read_bytes() == weights

    plain = experiment.with_values({"model.refit": False})
    train_experiment(workspace, "one", plain)
    evaluate_experiment(workspace, "one", plain)
    without = pl.read_parquet(workspace.report("one") / "predictions.parquet")
    for split, same in (("validation", True), ("test", False)):
        ours, theirs = (each.filter(split=split)["raw_confidence"] for each in (found, without))
        assert ours.equals(theirs) == same


@pytest.mark.parametrize(
    ("name", "theirs"), [("egemaps", "eGeMAPSv02"), ("compare", "ComParE_2016")]
)
def test_functionals_equal_opensmiles_own_for_a_clipped_file_and_exist_for_any_clip(
    tmp_path, name, theirs
):
    loud = 9 * voice(seconds=1)
    file = write_clip(tmp_path / "a.wav", loud.clip(-1, 1))
    smile = opensmile.Smile(opensmile.FeatureSet[theirs], opensmile.FeatureLevel.Functionals)
    expected = smile.process_file(str(file)).to_numpy()[0]
    close = np.isclose(emodsc.extract(loud, 16_000, name), expected, rtol=0.02, atol=1e-3)
    assert close.mean() > 0.9
    assert np.isfinite(emodsc.extract(voice(seconds=0.01), 16_000, name)).all()
