"""Fine-tuning, on an untrained Whisper of three layers, of which the last two are trained."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import params_for, run_here, run_to_features, run_to_results, voice
from safetensors.torch import load_file, save_file
from test_embedding import embed
from test_training import count_steps
from tiny_encoders import save_encoder

import emodsc
from emodsc import EmodscError
from emodsc.audio.signal import Signal
from emodsc.corpora.voices import generate
from emodsc.features.encoders.states import loaded
from emodsc.features.hidden_states import HiddenStates
from emodsc.features.registry import FEATURES
from emodsc.inference.batches import Examples, Series
from emodsc.inference.predict import predict
from emodsc.models.finetune.settings import Finetune
from emodsc.pipeline.training import tune_experiment
from emodsc.tasks.classes import Classes
from emodsc.training.loop import Trainer
from emodsc.training.settings import Training

CPU, TASK = torch.device("cpu"), Classes(tuple("abc"))
EITHER_KIND = pytest.mark.parametrize("rank", [2, None])


def states_of(folder, **settings):
    return HiddenStates(encoder=str(folder), depth=0.3, **settings).pinned(Path)


def network_on(feature, **settings):
    torch.manual_seed(0)
    return Finetune(**settings).on([FEATURES.describe(feature)]).build([(16, 1)], 3)


def examples_of(feature, clips):
    rows = feature.compute_batch([Signal(each, 16_000) for each in clips], "cpu")
    return Examples([Series(rows, None, 0)], np.arange(len(rows)), torch.arange(len(rows)) % 3)


def train(network, examples, device=CPU, **settings):
    settings = Training(**{"epochs": 3, "learning_rate": 0.01, **settings})
    return Trainer(network, settings, device, TASK).fit(examples, examples, 0, None, lambda _: None)


@pytest.fixture
def feature(tmp_path):
    save_encoder(tmp_path / "encoder")
    return states_of(tmp_path / "encoder", precision="float32")


@pytest.fixture
def examples(feature):
    return examples_of(feature, [voice(seed, 0.2 + seed / 7) for seed in range(6)])


@EITHER_KIND
def test_before_training_the_layers_go_on_as_the_encoder_does(feature, rank):
    # The second has just the tail that is stored, and the first has more in `embedding`.
    clips, pooled = [voice(1, 0.7), voice(2, 1.6)], []
    network = network_on(feature, rank=rank)
    network.scaler.register_forward_pre_hook(lambda _, inputs: pooled.extend(inputs[0]))
    predict(network, examples_of(feature, clips), 2, CPU)
    for found, clip, slack in zip(pooled[::-1], clips, (0.1, 1e-4), strict=True):
        expected = embed(feature.encoder, clip, precision="float32")[1:]
        np.testing.assert_allclose(found.view(3, 2, 16), expected, atol=slack)


@EITHER_KIND
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_layers_learn_and_the_encoder_that_they_share_stays(feature, examples, rank, precision):
    def loss(pace):
        network = network_on(feature, rank=rank, pace=pace, crop=1)
        return train(network, examples, epochs=10, precision=precision).history[-1]["train_loss"]

    before = embed(feature.encoder, voice(), precision="float32")
    assert loss(pace=1 if rank else 10) < 0.8 * loss(pace=0)
    np.testing.assert_array_equal(embed(feature.encoder, voice(), precision="float32"), before)


@EITHER_KIND
def test_gradients_equal_those_of_torchs_own_products(feature, examples, rank, monkeypatch):
    train(network := network_on(feature, rank=rank), examples)
    found = []
    for _ in range(2):
        total = network.eval()(*examples.take(np.arange(6))).square().sum()
        found.append(torch.autograd.grad(total, [*network.parameters()]))
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    assert all(each.any() for each in found[0])
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-3)


def test_an_answer_owes_nothing_to_the_batch_and_a_long_clip_has_its_windows_mean(feature):
    parts = [voice(seed, 20.48) for seed in range(3)]
    # Its first window has one sample more than its second, and so one frame.
    uneven = voice(4, 31.02)[:-1]
    clips = [*parts, np.concatenate(parts), uneven, np.zeros(1, "float32"), voice(5, 30)]
    network, examples = network_on(feature), examples_of(feature, clips)
    train(network, examples)
    together = predict(network, examples, 16, CPU)
    assert together[:3].std(dim=0).min() > 0.01
    torch.testing.assert_close(predict(network, examples, 1, CPU), together, atol=1e-4, rtol=0)
    torch.testing.assert_close(together[3], together[:3].mean(dim=0), atol=1e-4, rtol=0)


def test_a_step_hears_a_share_of_a_clip_and_at_most_eight_seconds(feature):
    network, heard = network_on(feature, crop=0.5), []
    network.layers[0].register_forward_pre_hook(lambda _, inputs: heard.extend(inputs[1].tolist()))
    network(*examples_of(feature, [voice(seconds=2), voice(seconds=50)]).take(np.arange(2)))
    assert heard == [50 + 8, 400 + 8]


def test_a_workspaces_model_holds_only_what_it_learnt_and_keeps_to_its_encoder(
    workspace, tmp_path, store, monkeypatch
):
    def run(encoder):
        space = {"model.rank": [2]}
        experiment = {"model": "finetune", "train": {"epochs": 1}, "final": True}
        experiment["tune"] = {"trials": 1, "space": space}
        features = {"embedding": {"encoder": str(encoder)}}
        params, steps = (
            params_for(experiment=experiment, features=features),
            count_steps(monkeypatch),
        )
        run_to_features(workspace, params)
        tune_experiment(workspace, "one", params.experiment("one"))
        run_to_results(workspace, params)
        return len(steps)

    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    save_encoder(tmp_path / "first")
    steps = run(tmp_path / "first")
    folder = shutil.copytree(workspace.model("one"), tmp_path / "model")
    weights = load_file(folder / "final-seed0.safetensors")
    # Four matrices of the one upper layer: 16 × 48, 16 × 16, 16 × 32 and 32 × 16.
    assert sum(w.numel() for name, w in weights.items() if name.startswith("layers")) == 2 * 192
    before = emodsc.load_model(folder).predict(voice(), 16_000)

    encoder = shutil.copytree(tmp_path / "first", tmp_path / "second")
    assert run(encoder) == 0
    # Its lower layers give the same rows.
    theirs = load_file(encoder / "model.safetensors")
    changed = {k: -w if "encoder.layers.2.fc2" in k else w.clone() for k, w in theirs.items()}
    (encoder / "model.safetensors").unlink()
    save_file(changed, encoder / "model.safetensors")
    assert run(encoder) == steps > 0

    for gone in (workspace.root, store):
        shutil.rmtree(gone)
    loaded.cache_clear()
    assert emodsc.load_model(folder).predict(voice(), 16_000) == before
    facts = json.loads((folder / "model.json").read_text())
    facts["final"]["model"]["base"] = HiddenStates(encoder=str(encoder)).pinned(Path).model_dump()
    (folder / "model.json").write_text(json.dumps(facts))
    with pytest.raises(EmodscError, match="the network has changed"):
        emodsc.load_model(folder)


def test_the_estimator_learns_a_scale_and_saves_it(feature, tmp_path, monkeypatch):
    monkeypatch.setattr("emodsc.api.clips.run_in_kept_pool", run_here)
    generate(tmp_path / "audio", speakers=3, takes=1)
    paths = sorted((tmp_path / "audio").iterdir())
    ratings = [4.0 if "anger" in path.name or "happ" in path.name else 2.0 for path in paths]
    features = {"feature": "hidden_states", "encoder": feature.encoder}
    settings = {"train": {"epochs": 20}, "validation": 0, "progress": False}
    fitted = emodsc.EmotionRegressor("finetune", features, **settings).fit(paths, ratings)
    assert fitted.score(paths, ratings) > 0.7
    fitted.save(tmp_path / "model")
    answers = emodsc.load_model(tmp_path / "model").predict_files(paths[:3])
    found = [each.scales["scale0"] for each in answers]
    np.testing.assert_allclose(found, fitted.predict(paths[:3]), atol=1e-4)


def test_the_states_follow_the_embeddings_encoder_unless_they_name_one():
    def chosen(**own):
        theirs = {"encoder": "a/b", "revision": "v1", "allow_emotion_model": True, "depth": 0.9}
        found = params_for(features={"embedding": theirs, **own}).feature("hidden_states")
        return found.encoder, found.revision, found.allow_emotion_model, found.depth

    assert chosen() == ("a/b", "v1", True, 0.5)
    assert chosen(hidden_states={"revision": "v2", "depth": 0.7}) == ("a/b", "v2", True, 0.7)
    assert chosen(hidden_states={"encoder": "c/d"}) == ("c/d", "main", False, 0.5)


@pytest.mark.parametrize(
    ("encoder", "depth", "message"),
    [
        ({"family": "wavlm"}, 0.5, "`wavlm`, and only Whisper can be fine-tuned"),
        ({"id2label": {0: "neu", 1: "ang"}}, 0.5, "trained on emotion labels"),
        ({}, 0.9, "freezes all 3 layers"),
    ],
)
def test_an_encoder_that_cannot_be_tuned_is_refused(tmp_path, encoder, depth, message):
    save_encoder(tmp_path, **encoder)
    with pytest.raises(EmodscError, match=message):
        HiddenStates(encoder=str(tmp_path), depth=depth).pinned(Path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": ["embedding"]}, "takes hidden_states, not embedding"),
        ({"model": {"model": "finetune", "base": {"encoder": "a/b"}}}, "from the feature"),
    ],
)
def test_the_encoder_comes_only_from_the_hidden_states(settings, message):
    with pytest.raises(EmodscError, match=message):
        params_for(experiment={"model": "finetune", **settings})
