import json
import shutil

import numpy as np
import polars as pl
import pytest
import torch
from builders import params_for, replace_rows, run_to_features
from sklearn import metrics

from emodsc import EmodscError
from emodsc.corpora.voices import generate
from emodsc.dataset.audit import Leak
from emodsc.dataset.dataset import Dataset
from emodsc.evaluation.score import score
from emodsc.inference.batches import Examples, Table
from emodsc.inference.predict import predict
from emodsc.inference.rows import Rows
from emodsc.models.saved import SavedModel
from emodsc.pipeline.evaluation import evaluate_experiment
from emodsc.pipeline.training import train_experiment, tune_experiment
from emodsc.store.index import Index
from emodsc.tasks.classes import Classes
from emodsc.training import loop as checkpoints
from emodsc.training.loop import Trainer
from emodsc.training.settings import Training

TWO = Classes(("a", "b"))
CPU = torch.device("cpu")


def examples(values, labels):
    table = Table(torch.tensor(values)[:, None])
    return Examples([table], np.arange(len(values)), torch.tensor(labels, dtype=torch.int64))


def fit_line(train, validation, balancing=None, **settings):
    torch.manual_seed(0)
    network = torch.nn.Linear(1, 2)
    settings = Training(**{"epochs": 60, "learning_rate": 0.1, **settings})
    fitted = Trainer(network, settings, CPU, TWO, balancing).fit(train, validation, 0, None, id)
    network.load_state_dict(fitted.weights)
    return network, fitted


def test_training_stops_early_and_keeps_the_best_epoch():
    opposite = examples([-1.0, 1.0], [1, 0])
    network, fitted = fit_line(examples([-1.0, 1.0], [0, 1]), opposite, patience=3, monitor="loss")
    assert (fitted.best("loss")["epoch"], len(fitted.history)) == (1, 4)
    loss = torch.nn.functional.cross_entropy(predict(network, opposite, 8, CPU), opposite.targets)
    assert loss.item() == pytest.approx(fitted.history[0]["validation_loss"])


def test_without_validation_the_last_epoch_counts_and_class_weights_even_the_odds():
    skewed, none = examples([0.0] * 10, [0] * 9 + [1]), examples([], [])
    for balancing, chance in ((None, 0.1), (skewed.targets, 0.5)):
        network, fitted = fit_line(skewed, none, balancing, epochs=150)
        assert fitted.best("uar")["epoch"] == 150
        assert predict(network, skewed, 8, CPU).softmax(1)[0, 1] == pytest.approx(chance, abs=0.02)


def test_a_diverging_loss_is_an_error():
    with pytest.raises(EmodscError, match="not finite"):
        fit_line(examples([float("inf"), 1.0], [0, 1]), examples([], []))


def test_scores_equal_scikit_learns_and_average_over_seeds():
    rng = np.random.default_rng(0)
    truth = rng.choice(list("abc"), 200, p=[0.6, 0.3, 0.1])
    guesses = rng.choice(list("abcd"), (2, 200))
    table = {
        "seed": np.repeat([0, 1], 200),
        "label": np.tile(truth, 2),
        "predicted": guesses.ravel(),
    }
    rows = pl.DataFrame(table).with_columns(fold=0, corpus=pl.lit("one"), speaker=pl.lit("one"))
    scores = score(Classes(tuple("abcd")), rows)
    present = {"labels": list("abc")}
    for name, measure, options in [
        ("accuracy", metrics.accuracy_score, {}),
        ("uar", metrics.recall_score, {"average": "macro", **present}),
        ("macro_f1", metrics.f1_score, {"average": "macro", **present}),
        ("weighted_precision", metrics.precision_score, {"average": "weighted", **present}),
    ]:
        assert scores[name] == pytest.approx(
            np.mean([measure(truth, g, **options) for g in guesses]), abs=1e-6
        )


def prepare(workspace, split=None, experiment=None, **train):
    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    train = {"epochs": 2, "device": "cpu", **train}
    experiment = {"augment": ["noise"], "train": train, **(experiment or {})}
    params = params_for(dataset={"split": split}, experiment=experiment)
    run_to_features(workspace, params)
    return params.experiment("one"), Dataset.read(workspace.dataset("main"))


def test_only_training_rows_are_augmented(workspace):
    _, dataset = prepare(workspace)
    splits = ["train", "validation", "test"]
    rows = Rows.of(dataset, Index.read(workspace.index("one")), workspace.root, splits)
    views = [set(rows.table(0, split)["view"]) for split in splits]
    assert views == [{"original", "noise"}, {"original"}, {"original"}]


DUAL = {"model": {"model": "dual_encoder", "pretraining_epochs": 1}, "augment": []}


@pytest.mark.parametrize(("changes", "epochs"), [({}, 2), (DUAL, 1)])
def test_test_data_has_no_say_in_the_weights(workspace, changes, epochs):
    experiment, dataset = prepare(workspace, experiment=changes, epochs=epochs)
    weights = workspace.model("one") / "fold0-seed0.safetensors"
    train_experiment(workspace, "one", experiment)
    before = weights.read_bytes()
    tested = pl.col("split") == "test"
    shuffled = pl.when(tested).then(pl.col("label").shuffle(1)).otherwise("label")
    for rows in (dataset.rows.with_columns(label=shuffled), dataset.rows.filter(~tested)):
        replace_rows(workspace.dataset("main"), rows)
        train_experiment(workspace, "one", experiment)
        assert weights.read_bytes() == before


def test_a_leak_planted_in_the_file_stops_training(workspace):
    experiment, dataset = prepare(workspace)
    planted = dataset.rows.filter(split="test").head(1).with_columns(split=pl.lit("train"))
    replace_rows(workspace.dataset("main"), pl.concat([dataset.rows, planted]))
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
    experiment, _ = prepare(workspace, {"by": "view", "views": ["noise"]}, {"augment": []})
    train_experiment(workspace, "one", experiment)
    evaluate_experiment(workspace, "one", experiment)
    scores = json.loads((workspace.report("one") / "metrics.json").read_text())
    assert scores["protocol"].startswith("by view")


def test_sgd_follows_its_schedule():
    zeros, none = examples([0.0], [0]), examples([], [])
    settings = {"optimiser": "sgd", "momentum": 0, "weight_decay": 1, "decay_every": 2}
    start = fit_line(zeros, none, epochs=1, learning_rate=1e-12)[0].weight
    # With inputs of zero, only the decay moves the weights.
    end = fit_line(zeros, none, epochs=3, **settings)[0].weight
    torch.testing.assert_close(end, start * 0.9 * 0.9 * 0.99)


@pytest.mark.parametrize(("validation", "times"), [([1.0], 3), ([], 1)])
def test_a_network_settles_before_any_weights_that_may_be_kept(validation, times):
    network = torch.nn.Linear(1, 2)
    network.register_buffer("settled", torch.zeros(()))
    network.settle = lambda batches: network.settled.add_(len(list(batches)))
    trainer = Trainer(network, Training(epochs=3, monitor="loss"), CPU, TWO)
    held_out = examples(validation, [1] * len(validation))
    fitted = trainer.fit(examples([-1.0, 1.0], [0, 1]), held_out, 0, None, id)
    assert fitted.weights["settled"] == times


def test_bfloat16_trains_too():
    line = examples([-1.0, 1.0], [0, 1])
    losses = [
        fit_line(line, line, precision=p)[1].history[-1]["train_loss"] for p in ("auto", "bfloat16")
    ]
    assert losses[0] != losses[1]
    assert max(losses) < 0.05


def count_steps(monkeypatch, die_after=None):
    """Count the training steps from now on, and die as a killed run does."""
    steps = []

    def step(trainer, *arguments):
        if len(steps) == die_after:
            raise KeyboardInterrupt
        steps.append(1)
        return REAL_STEP(trainer, *arguments)

    monkeypatch.setattr(Trainer, "step", step)
    return steps


REAL_STEP = Trainer.step


@pytest.mark.parametrize("model", ["cnn1d", {"model": "cnn_blstm_attention", "frames": 128}])
def test_a_killed_training_resumes_to_the_same_bytes(workspace, store, monkeypatch, model):
    changes = {"model": model, "augment": ["specaugment"]}
    experiment, _ = prepare(workspace, experiment=changes, epochs=3, seeds=[0, 1], batch_size=14)
    train_experiment(workspace, "one", experiment)
    unbroken = {path.name: path.read_bytes() for path in workspace.model("one").iterdir()}
    shutil.rmtree(store / "runs")
    monkeypatch.setattr(checkpoints, "EVERY_S", 0)
    count_steps(monkeypatch, die_after=9)
    with pytest.raises(KeyboardInterrupt):
        train_experiment(workspace, "one", experiment)
    steps = count_steps(monkeypatch)
    train_experiment(workspace, "one", experiment)
    assert len(steps) == 4
    assert {path.name: path.read_bytes() for path in workspace.model("one").iterdir()} == unbroken
    assert not list(store.glob("checkpoints/*"))


def test_tuning_resumes_and_training_uses_each_folds_best(workspace, store, monkeypatch):
    space = {"learning_rate": {"low": 1e-5, "high": 1e-2, "log": True}, "batch_size": [32, 64]}
    changes = {"tune": {"trials": 3, "space": space}}
    experiment, _ = prepare(workspace, {"folds": 2}, changes, monitor="loss")
    tune_experiment(workspace, "one", experiment)
    unbroken = workspace.tuned("one").read_text()
    shutil.rmtree(store / "tuning")
    count_steps(monkeypatch, die_after=5)
    with pytest.raises(KeyboardInterrupt):
        tune_experiment(workspace, "one", experiment)
    steps = count_steps(monkeypatch)
    tune_experiment(workspace, "one", experiment)
    assert (len(steps), workspace.tuned("one").read_text()) == (8, unbroken)
    train_experiment(workspace, "one", experiment)
    for run in SavedModel.read(workspace.model("one")).runs:
        trials = json.loads(unbroken)["folds"][str(run.fold)]["trials"]
        best = max(trials, key=lambda trial: trial["score"])
        assert run.train["learning_rate"] == best["values"]["learning_rate"]
        assert run.history[run.epoch - 1]["validation_loss"] == -best["score"]
