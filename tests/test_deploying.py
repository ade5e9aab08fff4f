"""Deploying a probe: as one ONNX file from samples to answers, or by a command that starts fast."""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from builders import params_for, run_here, run_to_results, voice, write_clip
from tiny_encoders import save_encoder

import emodsc
from emodsc import EmodscError, EmotionClassifier, EmotionRegressor
from emodsc.audio.read import read_audio
from emodsc.audio.resample import resample
from emodsc.audio.trim import Trim
from emodsc.corpora.voices import generate
from emodsc.inference import onnx_audio
from emodsc.inference.onnx import export_onnx
from emodsc.inference.onnx_trace import trace

RATE = 16_000
UNNEEDED = """av dvc httpx huggingface_hub jinja2 joblib librosa matplotlib numba onnx pandas polars
prefect pyarrow rich scipy.signal sklearn sympy torch._dynamo transformers"""


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    monkeypatch.setattr("emodsc.api.clips.run_in_kept_pool", run_here)


def fit(estimator, folder, family="whisper", rate=RATE, **settings):
    """Save a probe that has learnt to tell voices apart by their seed."""
    save_encoder(folder / "encoder", family)
    feature = {"feature": "embedding", "encoder": str(folder / "encoder"), "depth": 0.3, **settings}
    clips = [(voice(seed, 0.8, rate), rate) for seed in range(24)]
    made = estimator(features=feature, progress=False).fit(clips, np.arange(24) % 3)
    made.save(folder / "model")
    return folder / "model"


def gap(folder, clips):
    """How far the file in `out` is from the model beside it, as a share of the clips' spread."""
    model = emodsc.load_model(folder)
    session = onnxruntime.InferenceSession(folder.parent / "out/model.onnx")
    expected = np.array([[*model.predict(clip, RATE).values.values()] for clip in clips])
    found = [session.run(None, {"audio": clip})[0] for clip in clips]
    return np.abs(found - expected).max() / np.ptp(expected, axis=0).max()


def test_the_manuals_service_runs_without_torch(workspace, tmp_path):
    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    save_encoder(workspace.root / "encoder")
    params = params_for(
        dataset={"split": {"folds": 2}},
        experiment={"model": "probe"},
        features={"embedding": {"encoder": "encoder", "depth": 0.3}},
    )
    run_to_results(workspace, params)
    assert export_onnx(workspace.model("one"), tmp_path / "out", audio=True) == 2
    file = tmp_path / "out/model.onnx"
    onnx.checker.check_model(file)
    assert b"MatMulInteger" in file.read_bytes()
    assert Path(emodsc.__file__).parent.as_posix().encode() not in file.read_bytes()

    manual = (Path(__file__).parents[1] / "docs/deploy.md").read_text(encoding="utf-8")
    (service,) = re.findall(r"```python\n(.*?)```", manual, re.S)
    assert len([*filter(None, service.splitlines())]) <= 20
    (bare := tmp_path / "bare").mkdir()
    (bare / "serve.py").write_text(service)
    for library in (np, onnxruntime):
        (bare / library.__name__).symlink_to(Path(library.__file__).parent)
    # With these flags, it finds only Python's own modules and those beside the script.
    python = [sys.executable, "-E", "-S"]
    lacking = subprocess.run([*python, "-c", "import torch"], cwd=bare, capture_output=True)
    assert b"No module named 'torch'" in lacking.stderr
    model, command = emodsc.load_model(workspace.model("one")), ["serve.py", file, "0"]
    with subprocess.Popen([*python, *command], cwd=bare, stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().strip()
            for path in sorted(workspace.raw.rglob("*.wav"))[:7]:
                samples = (resample(*read_audio(path), RATE) * 32767).astype("<i2")
                found = httpx.post(url, content=samples.tobytes(), timeout=60).json()
                assert found == pytest.approx(model.predict(samples, RATE).probabilities, abs=0.02)
            assert httpx.post(url, content=b"odd", timeout=60).status_code == 400
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("estimator", "family", "settings"),
    [
        (EmotionClassifier, "whisper", {"precision": "float32", "padding_keys": False}),
        (EmotionRegressor, "whisper", {"precision": "float32"}),
        (EmotionClassifier, "wavlm", {}),
    ],
)
def test_in_float32_any_length_gives_the_models_answer(tmp_path, estimator, family, settings):
    folder = fit(estimator, tmp_path, family, **settings)
    export_onnx(folder, tmp_path / "out", audio=True)
    clips = [voice(seed, seconds) for seed, seconds in enumerate((0.4, 0.8, 0.811, 3))]
    long = np.concatenate([voice(seed, 1) for seed in range(62)])[4000:]
    assert gap(folder, [*clips, long[:479_000], long[:480_000], long[:484_001], long]) < 1e-3
    session = onnxruntime.InferenceSession(tmp_path / "out/model.onnx")
    assert np.isfinite(session.run(None, {"audio": voice(seconds=0.1)})[0]).all()
    model, named = emodsc.load_model(folder), session.get_modelmeta().custom_metadata_map
    expected = {"classes": model.classes} if model.classes else {"targets": model.targets}
    assert {key: json.loads(each) for key, each in named.items()} == expected


def test_a_telephone_model_does_not_hear_higher_frequencies(tmp_path):
    folder = fit(EmotionClassifier, tmp_path, rate=8000, precision="float32")
    export_onnx(folder, tmp_path / "out", audio=True)
    whistle = np.sin(np.arange(12_800) * 2.5, dtype="float32") * np.hanning(12_800).astype(
        "float32"
    )
    assert gap(folder, [voice(seed, 0.8) + whistle / 10 for seed in range(6)]) < 0.05


@pytest.mark.parametrize("settings", [{"above_noise_db": 4}, {"mode": "fixed"}])
def test_the_traced_trimming_cuts_where_numpys_does(settings):
    class Trimming(torch.nn.Module):
        def forward(self, audio):
            return Trim(**settings).apply(audio, RATE, onnx_audio.TORCH)

    graph = trace(Trimming(), [torch.rand(RATE + 1)], ["audio"], ["trimmed"], "samples")
    session, rng = onnxruntime.InferenceSession(graph.SerializeToString()), np.random.default_rng(0)
    for seed in range(300):
        clip = np.pad(voice(seed, 0.05 * 1.5 ** (seed % 9)), rng.integers(1, 2000, 2))
        clip += rng.choice([0, 0.02]) + rng.normal(0, rng.choice([0, 0.01]), len(clip))
        clip[rng.integers(len(clip)) :][: rng.choice([0, 10, 1500])] *= 100
        (found,) = session.run(None, {"audio": clip})
        np.testing.assert_allclose(found, Trim(**settings).apply(clip, RATE), atol=1e-5)


def test_what_cannot_be_one_true_file_is_refused_and_leaves_nothing(tmp_path, monkeypatch):
    def refused(message, folder):
        with pytest.raises(EmodscError, match=message):
            export_onnx(folder, tmp_path / "new/out", audio=True)
        assert not [*tmp_path.glob("new/*")]

    clips, labels = [(voice(seed), RATE) for seed in range(12)], np.arange(12) % 2
    EmotionClassifier(features="egemaps", progress=False).fit(clips, labels).save(
        tmp_path / "other"
    )
    refused("on `embedding` alone, and .* takes egemaps", tmp_path / "other")
    folder = fit(EmotionClassifier, tmp_path)
    monkeypatch.setattr(onnx_audio, "ZERO", 100)
    refused("differs from the model by", folder)
    monkeypatch.setattr(onnx_audio, "_MOST_BYTES", 1000)
    refused("one ONNX file holds 2", folder)


def test_one_clips_prediction_imports_only_what_it_needs(tmp_path):
    model, clip = fit(EmotionClassifier, tmp_path), write_clip(tmp_path / "clip.wav", voice())
    command = [sys.executable, "-X", "importtime", "-m", "emodsc", "predict", model, clip]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "torch" in imported
    assert imported & {*UNNEEDED.split()} == set()
