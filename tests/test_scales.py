"""Scales as targets, from the measure to the pages and the estimator."""

from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
import soundfile
import torch
import typer
from builders import params_for, run_here, run_to_features, run_to_results, voice, write_clip
from ruamel.yaml import YAML
from sklearn.base import clone
from sklearn.linear_model import Ridge

import emodsc
from emodsc import EmodscError
from emodsc.cli.predict import predict
from emodsc.core.files import read_json
from emodsc.evaluation.other_corpus import score_corpus
from emodsc.evaluation.score import score
from emodsc.inference.onnx import export_onnx
from emodsc.models.base import TrainingSet
from emodsc.models.probe.network import LinearNetwork
from emodsc.models.registry import MODELS
from emodsc.pipeline.compare import compare
from emodsc.pipeline.export import export_dataset
from emodsc.pipeline.params import check_params
from emodsc.pipeline.training import tune_experiment
from emodsc.pipeline.workspace import Workspace
from emodsc.report.card import write_card
from emodsc.report.results import write_report
from emodsc.report.summaries import count_table
from emodsc.tasks.scales import Scales

BOTH = ["arousal", "valence"]
TASK = Scales(tuple(BOTH))


def lin(actual, predicted):
    """Lin's own form: Pearson's r, times a factor for the shifts of scale and of location."""
    a, p = np.asarray(actual, float), np.asarray(predicted, float)
    ratio, shift = a.std() / p.std(), (a.mean() - p.mean()) / np.sqrt(a.std() * p.std())
    return np.corrcoef(a, p)[0, 1] * 2 / (ratio + 1 / ratio + shift**2)


def answered(actual, predicted):
    speakers = [f"s{place % 8}" for place in range(len(actual))]
    return pl.DataFrame(actual, BOTH).with_columns(
        **TASK.answers(predicted), speaker=pl.Series(speakers), seed=0, fold=0, corpus=pl.lit("c")
    )


@pytest.mark.parametrize("origin", [0, 1e8])
def test_the_scores_are_those_of_the_textbook_formulas(origin):
    rng = np.random.default_rng(0)
    actual = rng.normal(size=(200, 2))
    predicted = actual * [0.5, -1] + [0.3, 0] + rng.normal(size=(200, 2)) / 2
    scores = score(TASK, answered(actual + origin, predicted + origin))
    for name, a, p in zip(BOTH, actual.T, predicted.T, strict=True):
        assert scores[f"ccc_{name}"] == pytest.approx(lin(a, p), abs=1e-6)
        assert scores[f"pearson_{name}"] == pytest.approx(np.corrcoef(a, p)[0, 1], abs=1e-6)
        assert scores[f"rmse_{name}"] == pytest.approx(np.mean((a - p) ** 2) ** 0.5, abs=1e-6)
        assert scores[f"ccc_{name}_low"] < scores[f"ccc_{name}"] < scores[f"ccc_{name}_high"]
    assert scores["ccc"] == pytest.approx(np.mean([*map(lin, actual.T, predicted.T)]), abs=1e-6)


def test_what_never_varies_scores_zero():
    scores = score(TASK, answered(np.full((8, 2), 3.0), np.full((8, 2), [3.0, 2.0])))
    assert [scores[key] for key in ("ccc", "ccc_high", "pearson_arousal")] == [0, 0, 0]


def test_the_loss_of_all_training_rows_is_one_minus_ccc():
    torch.manual_seed(0)
    ratings = torch.rand(100, 2) * 100
    targets = TASK.standardised(ratings, ratings)
    outputs = targets / 2 + torch.randn(100, 2) + 1
    expected = 1 - np.mean([*map(lin, targets.T.numpy(), outputs.T.numpy())])
    assert TASK.loss()(outputs, targets).item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rows", [1, 2, 5])
@pytest.mark.parametrize("start", [-3.0, 0.0, 3.0])
def test_the_loss_of_a_tiny_batch_of_equal_targets_draws_outputs_to_them(rows, start):
    outputs = torch.full((rows, 2), start, requires_grad=True)
    TASK.loss()(outputs, torch.ones(rows, 2)).backward()
    assert (outputs.grad * (start - 1) > 0).all()


def test_the_probe_trusts_each_scales_own_layer_and_answers_with_the_ratings_spread():
    torch.manual_seed(0)
    ratings, values = torch.randn(1200, 2), torch.randn(1200, 3, 2, 10)
    values[:, 0, 0, 0] += ratings[:, 0]
    values[:, 2, 0, 0] += ratings[:, 1]
    ratings = 50 + 10 * ratings
    known, targets = ratings[:600], TASK.standardised(ratings[:600], ratings[:600])
    training = TrainingSet([values[:600]], targets, torch.ones(600), torch.arange(600) % 4, TASK)
    network, held_out, chosen = MODELS.create({"model": "probe"}).regress(training)
    assert [np.argmax(chosen["block_shares"][name]) for name in BOTH] == [0, 2]
    answers = TASK.in_units(network, known, held_out)(values[600:]).detach()
    assert answers.std(dim=0).tolist() == pytest.approx([10, 10], rel=0.12)
    # The most that any model can reach is 0.71, and least squares alone has 0.67.
    assert TASK.validate(answers, ratings[600:])["ccc"] > 0.67


@pytest.mark.parametrize(
    ("dataset", "experiment", "message"),
    [
        ({"targets": BOTH}, {"train": {"monitor": "accuracy"}}, "which scales do not have"),
        ({"targets": BOTH}, {"tune": {"space": {"stop_on": ["uar"]}}}, "unknown measure `uar`"),
        ({}, {"train": {"stop_on": "ccc"}}, "which classes do not have"),
        ({"targets": BOTH}, {"model": "sklearn.naive_bayes:GaussianNB"}, "is no regressor"),
        ({}, {"model": "sklearn.linear_model:Ridge"}, "is no classifier"),
        ({"targets": ["joy"]}, {}, "datasets.main.targets.0: .*'arousal'"),
    ],
)
def test_settings_of_the_other_task_are_refused(dataset, experiment, message):
    with pytest.raises(EmodscError, match=message):
        params_for(dataset=dataset, experiment=experiment)


def write_rated(folder, speakers, first=0):
    """Arousal, from 0 to 1000, is how bright a voice is, and valence, near 0, how hoarse."""
    rng, rows = np.random.default_rng(first), []
    for place in range(first, first + 10 * speakers):
        bright, hoarse = rng.uniform(size=2)
        samples = voice(place)
        samples += 12 * bright * np.gradient(samples)
        samples *= 1 + 0.5 * hoarse * rng.standard_normal(len(samples))
        path = write_clip(folder / f"{place}.wav", samples / np.abs(samples).max() / 2)
        rows.append((str(path), f"s{place // 10}", 1000 * bright, (hoarse - 0.5) / 100))
    return pd.DataFrame(rows, columns=["path", "speaker", *BOTH])


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_rated(tmp_path_factory.mktemp("rated"), 6)


SMALL = {"features": "spectral162", "progress": False}


@pytest.mark.parametrize("model", ["probe", "svm", Ridge(100)], ids=str)
def test_cross_validation_scores_what_its_table_of_predictions_shows(table, model):
    given = table.assign(valence=table["valence"].where(table.index != 7))
    result = emodsc.cross_validate(given, model, targets=BOTH, folds=3, **SMALL)
    assert result.excluded[["row", "reason"]].to_numpy().tolist() == [[7, "no valence"]]
    found = result.predictions
    assert found["arousal"].tolist() == table["arousal"].drop(7).tolist()
    for name in BOTH:
        expected = lin(found[name], found[f"predicted_{name}"])
        assert 0.3 < result.scores[f"ccc_{name}"] == pytest.approx(expected, abs=1e-6)
    assert repr(result).startswith(f"CCC {result.scores['ccc']:.3f} (95% interval")
    assert result._repr_html_().count("<audio") == 5


def test_the_regressor_answers_in_the_shape_and_names_given_and_saves_itself(table, tmp_path):
    paths, y = table["path"], table[["valence", "arousal"]].rename(columns={"valence": "mood"})
    fitted = emodsc.EmotionRegressor(**SMALL).fit(paths[:40], y[:40], table["speaker"][:40])
    answers = fitted.predict(paths[40:])
    expected = np.mean([*map(lin, y[40:].to_numpy().T, answers.T)])
    assert 0.5 < fitted.score(paths[40:], y[40:].iloc[:, ::-1]) == pytest.approx(expected)
    fitted.save(tmp_path / "model")
    (loaded,) = emodsc.load_model(tmp_path / "model").predict_files(paths[40])
    assert loaded.scales == pytest.approx(dict(zip(y.columns, answers[0], strict=True)), rel=1e-3)
    one = clone(fitted).fit(paths[:40], y["arousal"][:40].tolist())
    assert one.predict(paths[40:]).shape == (20,)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 2], r"shape \(2,\). Give a row for each of the 3 clips"),
        ([1, "high", 2], "Row 1 has 'high'"),
        ([1, 2, np.inf], "Row 2 has inf"),
        (pd.Series([1, None, 2], name="valence"), "Row 1 has no valence"),
        ([3, 3, 3], "nothing to learn"),
    ],
)
def test_the_regressor_refuses_bad_ratings(table, y, message):
    with pytest.raises(EmodscError, match=message):
        emodsc.EmotionRegressor(**SMALL).fit(table["path"][:3], y)


def test_a_network_learns_scales_of_any_range(table):
    train = {"epochs": 15, "batch_size": 8}
    network = emodsc.EmotionRegressor(
        {"model": "tdnn", "width": 16, "perturbation": 0}, train=train, validation=0, progress=False
    ).fit(table["path"], table[BOTH])
    assert min(map(lin, table[BOTH].to_numpy().T, network.predict(table["path"]).T)) > 0.5


def test_held_out_answers_teach_how_one_scale_leans_on_the_other():
    torch.manual_seed(0)
    arousal, sign = torch.rand(800) * 4, torch.randn(800).sign()
    ratings = torch.stack([arousal, sign * arousal**2], dim=1)
    outputs = torch.stack([TASK.standardised(arousal, arousal), sign * 0.7], dim=1)
    answers = TASK.in_units(torch.nn.Identity(), ratings[:400], outputs[:400])(outputs[400:])
    assert np.corrcoef(ratings[:, 1], outputs[:, 1])[0, 1] < 0.8
    assert lin(ratings[400:, 1], answers[:, 1]) > 0.9
    assert answers[:, 0].min() >= 0
    assert answers[:, 0].max() <= 4


@pytest.fixture(scope="module")
def trained(table, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("scales"))
    write_rated(workspace.raw / "other", 2, first=100).to_csv(workspace.root / "other.csv")
    table.to_csv(workspace.root / "rated.csv")
    probe = {"dataset": "main", "model": "probe", "features": "spectral162"}
    document = {
        "corpora": {
            "rated": {"folder": str(Path(table["path"][0]).parent), "table": "rated.csv"},
            "other": {"table": "other.csv"},
        },
        "datasets": {"main": {"corpora": ["rated"], "targets": BOTH, "split": {"folds": 3}}},
        "experiments": {
            "probe": {**probe, "final": True},
            "cnn": {
                "dataset": "main",
                "model": "cnn1d",
                "train": {"epochs": 2},
                "tune": {"space": {"learning_rate": [0.001]}, "trials": 1},
            },
        },
    }
    YAML().dump(document, workspace.params)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMODSC_STORE", str(workspace.root / "store"))
        run_to_features(workspace, params := check_params(document))
        tune_experiment(workspace, "cnn", params.experiment("cnn"))
        run_to_results(workspace, params)
    return workspace, params


def test_the_pipeline_scores_plots_and_compares_scales(trained):
    workspace, params = trained
    scores = read_json(workspace.report("probe") / "metrics.json")["test"]
    rows = pl.read_parquet(workspace.report("probe") / "predictions.parquet").filter(split="test")
    assert (
        0.5
        < scores["ccc_arousal"]
        == pytest.approx(lin(*rows["arousal", "predicted_arousal"]), abs=1e-6)
    )
    write_card(workspace, params)
    assert "Corpus by rating" in workspace.card.read_text()
    assert "| all " in count_table(workspace, "main")
    write_report(workspace, params)
    page = workspace.results_page.read_text()
    assert f"<b>{scores['ccc']:.3f}</b>" in page
    assert "UAR" not in page
    assert page.count('alt="Predicted against rated') == 2 * 2
    compared = {row[1]: row for row in compare(workspace.root, "cnn", "probe").scores}
    assert list(compared) == ["ccc", "ccc_arousal", "ccc_valence"]
    *_, after, change, low, high, _ = compared["ccc"]
    assert after == scores["ccc"]
    assert low < change < high
    assert "Scales: arousal, valence." in (workspace.model("probe") / "README.md").read_text()


def test_a_search_and_its_network_are_judged_by_ccc(trained):
    (trial,) = read_json(trained[0].tuned("cnn"))["folds"]["0"]["trials"]
    run = emodsc.load_model(trained[0].model("cnn")).saved.runs[0]
    assert run.train["monitor"] == "ccc"
    assert trial["score"] == max(epoch["validation_ccc"] for epoch in run.history)


def test_every_way_to_predict_gives_the_same_ratings(trained, table, tmp_path, capsys):
    folder, path = trained[0].model("probe"), table["path"][0]
    samples, rate = soundfile.read(path)
    model = emodsc.load_model(folder)
    found = model.predict({"array": samples, "sampling_rate": rate})
    assert (found.emotion, model.targets, [*found.scales]) == (None, BOTH, BOTH)
    with pytest.raises(typer.Exit) as ended:
        predict(folder, [Path(path)], as_csv=True)
    printed = pl.read_csv(capsys.readouterr().out.encode())
    assert (ended.value.exit_code, printed.columns[-3:]) == (0, [*BOTH, "error"])
    assert printed["arousal"][0] == pytest.approx(found.scales["arousal"], rel=1e-3)
    export_onnx(folder, tmp_path / "onnx")
    session = onnxruntime.InferenceSession(next((tmp_path / "onnx").glob("*.onnx")))
    ((row,),) = model.prepare(samples.astype("float32"), rate)
    (exported,) = session.run(["scales"], {"input0": row[None]})[0]
    assert exported.tolist() == pytest.approx([*found.scales.values()], rel=1e-3)


def test_a_changed_network_of_scales_is_noticed(trained, monkeypatch):
    monkeypatch.setattr(LinearNetwork, "forward", lambda self, *inputs: self.head(inputs[0]))
    with pytest.raises(EmodscError, match="the network has changed"):
        emodsc.load_model(trained[0].model("probe"))


def test_a_model_of_scales_is_scored_on_another_corpus(trained):
    workspace, params = trained
    model = emodsc.load_model(workspace.model("probe"))
    given = pl.read_csv(workspace.root / "other.csv")
    answers = [each.scales["arousal"] for each in model.predict_files(given["path"])]
    scores = score_corpus(workspace, model, params.corpus("other"), run_here)
    assert scores["ccc_arousal"] == pytest.approx(lin(given["arousal"], answers), abs=1e-4)


def test_ratings_leave_with_features_and_exports(trained, table, tmp_path):
    workspace, params = trained
    features = emodsc.load_features(workspace.root, experiment="probe")
    expected = table.set_index("path").loc[features.paths, BOTH].to_numpy()
    assert features.to_polars()[BOTH].to_numpy() == pytest.approx(expected)
    assert features.to_torch()[0][1] == pytest.approx(expected[0])
    export_dataset(workspace, params, "main", tmp_path / "out", 0, None)
    for files in ("*/metadata.parquet", "db.*.parquet"):
        exported = pl.read_parquet(tmp_path / "out" / files)["arousal"]
        assert sorted(exported) == pytest.approx(sorted(table["arousal"]))
