"""Training and predicting on an NVIDIA GPU. Without one, these skip."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import params_for, run_here, run_to_results, voice, write_clip
from test_finetune import EITHER_KIND, examples_of, network_on, states_of, train
from test_networks import TRAINED, batch_for, build, small
from tiny_encoders import save_encoder

from emodsc import load_features, load_model
from emodsc.audio.signal import Signal
from emodsc.audio.trim import Trim
from emodsc.corpora.voices import generate
from emodsc.features.embedding import Embedding
from emodsc.inference.batches import Examples, Series, Table
from emodsc.inference.device import choose_device
from emodsc.inference.predict import predict
from emodsc.models.layers.frames import Frames
from emodsc.pipeline.extract import extract_folder
from emodsc.tasks.classes import Classes
from emodsc.training.loop import Trainer
from emodsc.training.settings import Training

CPU, GPU = torch.device("cpu"), choose_device("auto")
TASK = Classes(tuple("abc"))
pytestmark = pytest.mark.skipif(GPU == CPU, reason="torch can use no NVIDIA GPU here")


def rows_for(name, held_on=None):
    torch.manual_seed(0)
    inputs = [
        Series([each.clip(place).numpy() for place in range(6)], None, 0)
        if isinstance(each, Frames)
        else Table(each)
        for each in batch_for(name, [70, 90, 40, 131, 80, 100])
    ]
    inputs = [each.held_on(held_on) if held_on else each for each in inputs]
    return Examples(inputs, np.arange(6), torch.arange(6) % 3)


@pytest.mark.filterwarnings("error:.*deterministic")
@pytest.mark.parametrize("precision", ["float32", "auto"])
@pytest.mark.parametrize("name", TRAINED)
def test_training_twice_gives_the_same_weights(name, precision, tmp_path):
    settings = Training(epochs=2, batch_size=3, learning_rate=1e-4, precision=precision)
    rows, found = rows_for(name, GPU), []
    for _ in range(2):
        trainer = Trainer(build(name, 3, small(name)), settings, GPU, TASK)
        found += [trainer.fit(rows, rows, 0, None, lambda epoch: None)]
    assert found[0].history == found[1].history
    torch.testing.assert_close(found[0].weights, found[1].weights, atol=0, rtol=0)


@pytest.mark.parametrize("name", TRAINED)
def test_the_gpu_gives_the_cpus_logits(name):
    network, rows = build(name, 3, small(name)), rows_for(name)
    expected = predict(network, rows, 3, CPU)
    assert (predict(network.to(GPU), rows, 3, GPU) - expected).norm() < 1e-3 * expected.norm()


def test_cudnns_lstm_stays_in_float32():
    layer = torch.nn.LSTM(4, 3)
    Trainer(layer, Training(precision="bfloat16"), GPU, TASK)
    with torch.autocast(GPU.type, torch.bfloat16):
        assert layer(torch.randn(9, 1, 4, device=GPU).bfloat16())[0].dtype == torch.float32


def test_a_model_from_the_gpu_says_so_and_answers_alike_on_the_cpu(workspace):
    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    run_to_results(workspace, params_for(experiment={"train": {"epochs": 2}}))
    folder, clips = workspace.model("one"), sorted(workspace.raw.rglob("*.wav"))[:1]
    (run,) = json.loads((folder / "model.json").read_text())["runs"]
    precision = "bfloat16" if torch.cuda.is_bf16_supported(False) else "float32"
    assert (run["device"], run["precision"]) == ("cuda", precision)
    (ours,), (theirs,) = (
        load_model(folder, device=device).predict_files(clips) for device in ("auto", "cpu")
    )
    assert ours.probabilities == pytest.approx(theirs.probabilities, abs=1e-4)


@pytest.mark.parametrize("family", ["whisper", "wavlm"])
def test_an_encoder_runs_on_the_gpu_and_gives_the_cpus_rows(tmp_path, family):
    save_encoder(tmp_path, family)
    feature = Embedding(encoder=str(tmp_path)).pinned(Path)
    signals = [Signal(voice(seed, seconds=seed), 16_000) for seed in (1, 2)]
    before = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    rows = feature.compute_batch(signals, str(GPU))
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > before
    np.testing.assert_allclose(rows, feature.compute_batch(signals, "cpu"), atol=1e-3)
    np.testing.assert_array_equal(rows[1:], feature.compute_batch(signals[1:], str(GPU)))


def test_extract_encodes_on_the_gpu_in_its_own_process(tmp_path):
    def reading_only(work, jobs, names):
        assert all(name.startswith("reading") for name in names)
        return run_here(work, jobs, names)

    save_encoder(tmp_path / "encoder", "whisper")
    for seed in (1, 2):
        write_clip(tmp_path / f"audio/{seed}.wav", voice(seed), subtype="FLOAT")
    feature, out = Embedding(encoder=str(tmp_path / "encoder")), tmp_path / "out"
    extract_folder(tmp_path / "audio", {"states": feature}, Trim(mode="none"), out, reading_only)
    signals = [Signal(voice(seed), 16_000) for seed in (1, 2)]
    expected = feature.pinned(Path).compute_batch(signals, str(GPU))
    np.testing.assert_allclose(load_features(out, "states").values, expected, atol=1e-5)


@EITHER_KIND
@pytest.mark.filterwarnings("error:.*deterministic")
def test_fine_tuning_repeats_and_gives_the_cpus_states_and_logits(tmp_path, rank):
    save_encoder(tmp_path)
    feature = states_of(tmp_path, precision="float32")
    clips = [voice(seed, seconds) for seed, seconds in enumerate((0.3, 1, 2, 31))]
    rows = examples_of(feature, clips)
    found = feature.compute_batch([Signal(each, 16_000) for each in clips], str(GPU))
    for ours, theirs in zip(found, rows.inputs[0].rows, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3, rtol=1e-3)
    networks = [network_on(feature, rank=rank) for _ in range(2)]
    first, second = (train(each, rows, GPU).weights for each in networks)
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    assert all(each.is_cpu for each in network_on(feature).buffers())
    logits = [predict(networks[0], rows, 3, device) for device in (GPU, CPU)]
    torch.testing.assert_close(*logits, atol=1e-3, rtol=1e-3)
