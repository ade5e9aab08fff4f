import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from builders import params_for, run_to_features
from sklearn import metrics

from emodsc import EmodscError
from emodsc.corpora.voices import generate
from emodsc.dataset.audit import Leak
from emodsc.dataset.dataset import Dataset
from emodsc.evaluation.evaluate import evaluate_experiment
from emodsc.evaluation.scores import class_scores, overall_scores
from emodsc.models.dropout import Dropout
from emodsc.registry import MODELS
from emodsc.store.index import read_index
from emodsc.training.device import choose_device
from emodsc.training.loop import fit, inverse_frequencies, predict
from emodsc.training.rows import Examples, Rows
from emodsc.training.saved import SavedModel
from emodsc.training.settings import Training
from emodsc.training.train import train_experiment

CPU = torch.device("cpu")
SHAPES = {"spectral162": (162,), "image": (64, 64)}


@pytest.mark.parametrize(
    ("name", "count"), [("cnn1d", 673_671), ("cnn2d", 4_673_671), ("fused", 5_346_311)]
)
def test_networks_have_the_papers_sizes(name, count):
    model = MODELS.create({"model": name})
    network = model.build([SHAPES[each] for each in model.inputs], 7)
    assert sum(weights.numel() for weights in network.parameters()) == count


def test_dropout_keeps_the_mean_and_drops_its_share():
    dropped = Dropout(0.3)(torch.ones(100, 10, 10, 10).to(memory_format=torch.channels_last))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.02)


def examples(values, labels):
    return Examples(
        [torch.tensor(values)[:, None]], torch.arange(len(values)), torch.tensor(labels)
    )


def fit_line(train, validation, class_weights=None, **settings):
    torch.manual_seed(0)
    network = torch.nn.Linear(1, 2)
    settings = Training(**{"epochs": 60, "learning_rate": 0.1, **settings})
    options = {"class_weights": class_weights, "device": CPU, "after_epoch": lambda epoch: None}
    fitted = fit(network, train, validation, settings, **options)
    network.load_state_dict(fitted.weights)
    return network, fitted


def test_training_stops_early_and_keeps_the_best_epoch():
    opposite = examples([-1.0, 1.0], [1, 0])
    network, fitted = fit_line(examples([-1.0, 1.0], [0, 1]), opposite, patience=3, monitor="loss")
    assert (fitted.epoch, len(fitted.history)) == (1, 4)
    loss = torch.nn.functional.cross_entropy(predict(network, opposite, CPU), opposite.labels)
    assert loss.item() == pytest.approx(fitted.history[0]["validation_loss"])


def test_without_validation_the_last_epoch_counts_and_class_weights_even_the_odds():
    skewed, none = examples([0.0] * 10, [0] * 9 + [1]), examples([], [])
    for weights, chance in ((None, 0.1), (inverse_frequencies(skewed.labels, 2), 0.5)):
        network, fitted = fit_line(skewed, none, weights, epochs=150)
        assert fitted.epoch == 150
        assert predict(network, skewed, CPU).softmax(1)[0, 1] == pytest.approx(chance, abs=0.02)


def test_a_diverging_loss_is_an_error():
    with pytest.raises(EmodscError, match="not finite"):
        fit_line(examples([float("inf"), 1.0], [0, 1]), examples([], []))


def test_asking_for_an_absent_device_is_an_error(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(EmodscError, match="no such device"):
        choose_device("cuda")


def test_scores_equal_scikit_learns_and_average_over_seeds():
    rng = np.random.default_rng(0)
    truth = rng.choice(list("abc"), 200, p=[0.6, 0.3, 0.1])
    guesses = rng.choice(list("abcd"), (2, 200))
    table = {
        "seed": np.repeat([0, 1], 200),
        "label": np.tile(truth, 2),
        "predicted": guesses.ravel(),
    }
    scores = overall_scores(class_scores(pl.DataFrame(table)))
    present = {"labels": list("abc")}
    for name, measure, options in [
        ("accuracy", metrics.accuracy_score, {}),
        ("uar", metrics.recall_score, {"average": "macro", **present}),
        ("macro_f1", metrics.f1_score, {"average": "macro", **present}),
        ("weighted_precision", metrics.precision_score, {"average": "weighted", **present}),
    ]:
        assert scores[name] == pytest.approx(
            np.mean([measure(truth, g, **options) for g in guesses])
        )


def prepare(workspace, split=None, **train):
    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    experiment = {"augment": ["noise"], "train": {"epochs": 2, "device": "cpu", **train}}
    params = params_for(dataset={"split": split}, experiment=experiment)
    run_to_features(workspace, params)
    return params.experiment("one"), Dataset.read(workspace.dataset("main"))


def test_only_training_rows_are_augmented(workspace):
    _, dataset = prepare(workspace)
    splits = ["train", "validation", "test"]
    rows = Rows(workspace, dataset, read_index(workspace.index("one")), splits)
    views = [set(rows.table(0, split)["view"]) for split in splits]
    assert views == [{"original", "noise"}, {"original"}, {"original"}]


def test_test_data_has_no_say_in_the_weights(workspace):
    experiment, dataset = prepare(workspace)
    weights = workspace.model("one") / "fold0-seed0.safetensors"
    train_experiment(workspace, "one", experiment)
    before = weights.read_bytes()
    tested = pl.col("split") == "test"
    shuffled = pl.when(tested).then(pl.col("label").shuffle(1)).otherwise("label")
    for rows in (dataset.rows.with_columns(label=shuffled), dataset.rows.filter(~tested)):
        replace(dataset, rows=rows).write(workspace.dataset("main"))
        train_experiment(workspace, "one", experiment)
        assert weights.read_bytes() == before


def test_a_leak_planted_in_the_file_stops_training(workspace):
    experiment, dataset = prepare(workspace)
    planted = dataset.rows.filter(split="test").head(1).with_columns(split=pl.lit("train"))
    replace(dataset, rows=pl.concat([dataset.rows, planted])).write(workspace.dataset("main"))
    with pytest.raises(Leak):
        train_experiment(workspace, "one", experiment)
    assert not workspace.model("one").exists()


def test_folds_are_pooled_and_seeds_differ(workspace):
    experiment, _ = prepare(workspace, {"folds": 2, "validation": 0}, seeds=[0, 1])
    train_experiment(workspace, "one", experiment)
    evaluate_experiment(workspace, "one", experiment)
    assert len({path.read_bytes() for path in workspace.model("one").glob("*.safetensors")}) == 4
    assert SavedModel.read(workspace.model("one")).inputs[0]["feature"]["feature"] == "spectral162"
    scores = json.loads((workspace.report("one") / "metrics.json").read_text())
    predictions = pl.read_parquet(workspace.report("one") / "predictions.parquet")
    right = (predictions["label"] == predictions["predicted"]).mean()
    assert (scores["test"]["clips"], scores["test"]["speakers"]) == (28, 4)
    assert scores["test"]["accuracy"] == pytest.approx(right, abs=1e-6)
    assert "validation" not in scores


def test_a_split_by_view_names_its_protocol_in_the_metrics(workspace):
    experiment, _ = prepare(workspace, {"by": "view", "views": ["noise"]})
    train_experiment(workspace, "one", experiment)
    evaluate_experiment(workspace, "one", experiment)
    scores = json.loads((workspace.report("one") / "metrics.json").read_text())
    assert scores["protocol"].startswith("by view")
