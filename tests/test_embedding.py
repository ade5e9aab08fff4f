import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from builders import params_for, run_to_features, run_to_results, voice
from safetensors.torch import load_file, save_file
from shell import Shell
from tiny_encoders import save_encoder

import emodsc
from emodsc import EmodscError
from emodsc.audio.signal import Signal
from emodsc.core.folders import store_folder
from emodsc.corpora.voices import generate
from emodsc.features.embedding import Embedding
from emodsc.features.encoders.pin import names_emotions
from emodsc.features.encoders.states import loaded, moments, window_sums
from emodsc.features.encoders.states import pooled as pooled_states
from emodsc.pipeline.plan import make_plan


def embed(folder, samples, **settings):
    feature = {"feature": "embedding", "encoder": str(folder), **settings}
    return emodsc.extract(samples, 16_000, feature)


@torch.no_grad()
def pooled(states):
    states = torch.nn.functional.layer_norm(torch.cat(states), states[0].shape[2:])
    return torch.stack([states.mean(1), states.std(1, correction=0)], dim=1).numpy()


@torch.no_grad()
def usual_call(model, extractor, samples):
    """transformers' own, padded to 30 s, pooled over the clip's frames."""
    mel = extractor(samples, sampling_rate=16_000, return_tensors="pt").input_features
    first, *states = model.encoder(mel, output_hidden_states=True).hidden_states
    states = [first - model.encoder.embed_positions.weight, *states]
    return pooled([each[:, : (len(samples) // 160 + 1) // 2] for each in states])


@pytest.mark.parametrize("padding_keys", [True, False])
def test_whisper_on_thirty_seconds_equals_the_usual_call(tmp_path, padding_keys):
    samples = voice(seconds=30)
    expected = usual_call(*save_encoder(tmp_path), samples)
    found = embed(tmp_path, samples, precision="float32", padding_keys=padding_keys)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_paddings_keys_bring_a_short_clip_near_the_usual_call(tmp_path):
    made, samples = save_encoder(tmp_path), voice(seconds=1.5)
    alone, padded = (
        np.abs(embed(tmp_path, samples, padding_keys=each) - usual_call(*made, samples))[1:].mean()
        for each in (False, True)
    )
    assert padded < alone / 4


def test_eight_bits_cost_little_and_owe_nothing_to_batch_threads_or_store(tmp_path):
    save_encoder(tmp_path)
    feature = Embedding(encoder=str(tmp_path)).pinned(Path)
    signals = [Signal(voice(seed, seconds=seed / 2), 16_000) for seed in (1, 2, 5)]
    together = feature.compute_batch(signals, "cpu")
    exact = feature.model_copy(update={"precision": "float32"}).compute_batch(signals, "cpu")
    assert 0 < np.abs(np.subtract(together, exact)).max() < 0.03
    threads = torch.get_num_threads()
    torch.set_num_threads(threads + 1)
    loaded.cache_clear()
    alone = [feature.compute(each) for each in signals]
    torch.set_num_threads(threads)
    np.testing.assert_array_equal(alone, together)


def test_a_gpus_batch_gives_what_each_clip_does_alone(tmp_path):
    save_encoder(tmp_path)
    clips = [voice(seed, seconds=seconds) for seed, seconds in enumerate((0.31, 2.02, 1.0))]
    for padding_keys in (True, False):
        feature = Embedding(encoder=str(tmp_path), precision="float32", padding_keys=padding_keys)
        network = feature.pinned(Path).network("cpu")
        together = map(moments, window_sums(network, [*map(torch.tensor, clips)], "cpu"))
        np.testing.assert_allclose([*together], pooled_states(network, clips, "cpu"), atol=1e-5)


def test_integer_products_are_exact_on_a_cpu_that_adds_them_in_sixteen_bits(tmp_path):
    script = """import torch
from emodsc.features.encoders.int8 import Int8Linear
linear = torch.nn.Linear(64, 32).requires_grad_(False)
linear.weight[:8] = 0.1
layer, codes = Int8Linear.of(linear), torch.randint(200, 256, (20, 64), dtype=torch.uint8)
exact = (codes.double() - 128) @ layer.weight.double().T * layer.scales
torch.testing.assert_close(layer.products(codes).double(), exact, atol=1e-3, rtol=1e-4)"""
    Shell(tmp_path, ONEDNN_MAX_CPU_ISA="AVX2").run("python", "-c", script)


def test_weights_in_torchs_format_or_a_damaged_prepared_copy_change_nothing(tmp_path):
    save_encoder(tmp_path)
    expected = embed(tmp_path, voice())
    for prepared in store_folder().glob("encoders/prepared/*"):
        prepared.unlink()
        prepared.write_bytes(b"cut short")
    loaded.cache_clear()
    np.testing.assert_array_equal(embed(tmp_path, voice()), expected)
    torch.save(load_file(tmp_path / "model.safetensors"), tmp_path / "pytorch_model.bin")
    (tmp_path / "model.safetensors").unlink()
    np.testing.assert_array_equal(embed(tmp_path, voice()), expected)


@pytest.mark.parametrize(
    ("family", "stable"),
    [("wav2vec2", False), ("wav2vec2", True), ("wavlm", False), ("hubert", False)],
)
def test_the_first_layers_of_the_wav2vec2_family_equal_the_usual_call(tmp_path, family, stable):
    model, extractor = save_encoder(tmp_path, family, do_stable_layer_norm=stable)
    samples = voice(seconds=1)
    values = extractor(samples, sampling_rate=16_000, return_tensors="pt").input_values
    expected = pooled(model(values, output_hidden_states=True).hidden_states)
    np.testing.assert_allclose(embed(tmp_path, samples, depth=0.6), expected[:3], atol=1e-4)


@pytest.mark.parametrize("family", ["whisper", "wavlm"])
def test_any_length_gives_one_shape_and_a_long_clip_is_heard_to_its_end(tmp_path, family):
    save_encoder(tmp_path, family)
    for samples in (np.zeros(1, "float32"), np.zeros(8000, "float32"), voice(seconds=30.01)):
        values = embed(tmp_path, samples)
        assert values.shape == (4, 2, 16)
        assert np.isfinite(values).all()
    halves = [voice(seed, seconds=16) for seed in (1, 2)]
    means = np.mean([embed(tmp_path, half)[:, 0] for half in halves], axis=0)
    np.testing.assert_allclose(embed(tmp_path, np.concatenate(halves))[:, 0], means, atol=1e-5)


def test_bad_encoders_are_refused_with_the_cause(tmp_path):
    def refused(message, folder):
        with pytest.raises(EmodscError, match=message):
            embed(folder, voice())

    refused("no folder, and no Hugging Face id", tmp_path / "absent")
    refused("has no model.safetensors", tmp_path)
    save_encoder(tmp_path, "wav2vec2", id2label={0: "neu", 1: "hap", 2: "ang"})
    refused("trained on emotion labels", tmp_path)
    assert embed(tmp_path, voice(), allow_emotion_model=True).any()
    for family in ("wav2vec2", "whisper"):
        save_encoder(tmp_path, family)
        weights = load_file(file := tmp_path / "model.safetensors")
        save_file({k: v.clone() for k, v in weights.items() if "layers.1.final" not in k}, file)
        refused("lacks 2 weights", tmp_path)
        file.unlink()
        file.write_text("version https://git-lfs.github.com/spec/v1")
        refused("cannot be loaded", tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    refused("of the type `bert`", tmp_path)
    (tmp_path / "config.json").write_text("{")
    refused("no readable config.json", tmp_path)


@pytest.mark.parametrize(
    ("labels", "refused"),
    [
        ("neu,hap,ang,sad", True),
        ("arousal,valence", True),
        ("Arousal,Dominance,Valence", True),
        ("valence", True),
        ("ANG,DIS,FEA,HAP,NEU,SAD", True),
        ("female_angry,maleSad,other", True),
        ("Ärger,Freude,Trauer,Langeweile", True),
        ("生气/angry,中立,другое", True),
        ("negative,positive", True),
        ("LABEL_0,LABEL_1", False),
        ("female,male,child", False),
        ("yes,no,up,down,happy,house,_silence_", False),
        ("Speech,Dog,Rain,Bus,Bell,Wind,Cat,Piano,Happy music,Sad music,Angry music", False),
        ("eng,deu,fra,spa,ita,nld,pol,por,rus,swe,ang,sad,hap", False),
        ("Angolan,Dominican,Valencian,Sadri", False),
    ],
)
def test_emotion_labels_are_known_in_any_spelling_and_other_labels_pass(labels, refused):
    numbered = dict(enumerate(labels.split(",")))
    assert names_emotions({"id2label": numbered}) == refused
    assert names_emotions({"label2id": {name: n for n, name in numbered.items()}}) == refused


def test_a_folder_is_known_by_its_content_and_a_model_refuses_other_weights(workspace, tmp_path):
    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    save_encoder(folder := workspace.root / "my encoder")
    features = {"embedding": {"encoder": "my encoder"}}
    params = params_for(experiment={"model": "probe"}, features=features)
    run_to_results(workspace, params)
    assert str(tmp_path) not in json.dumps(make_plan(workspace, params))
    before = emodsc.load_model(workspace.model("one")).predict(voice(), 16_000)
    shutil.move(folder, tmp_path / "old")
    shutil.copytree(tmp_path / "old", folder)
    assert run_to_features(workspace, params) == 0
    loaded.cache_clear()
    assert emodsc.load_model(workspace.model("one")).predict(voice(), 16_000) == before
    shutil.rmtree(folder)
    save_encoder(folder, seed=1)
    assert run_to_features(workspace, params) == 28
    loaded.cache_clear()
    with pytest.raises(EmodscError, match="its files have changed"):
        emodsc.load_model(workspace.model("one")).predict(voice(), 16_000)


def test_a_hub_encoder_is_pinned_to_its_commit_and_outlasts_the_hub(site, tmp_path):
    def publish(commit, seed):
        save_encoder(tmp_path / commit, seed=seed)
        site.headers = {"X-Repo-Commit": commit}
        for file in (tmp_path / commit).iterdir():
            for revision in ("main", commit):
                site.files[f"/lab/tiny/resolve/{revision}/{file.name}"] = file.read_bytes()

    def run(*lines):
        start = "from emodsc.features.embedding import Embedding; from pathlib import Path"
        return shell.run("python", "-c", "\n".join([start, *lines]))

    shell = Shell(tmp_path, HF_ENDPOINT=site.url, HF_HOME=str(tmp_path / "hub"))
    pin = """from emodsc.store.recipe import Recipe, Trim
pinned = Embedding(encoder='lab/tiny').pinned(Path)
print(pinned.revision, Recipe(Trim(), pinned, 'original', ()).key)"""
    keys = []
    for commit, seed in (("a" * 40, 0), ("c" * 40, 0), ("b" * 40, 1)):
        publish(commit, seed)
        keys.append(run(pin).split()[-2:])
    assert [commit[0] for commit, _ in keys] == ["a", "c", "b"]
    assert keys[0][1] == keys[1][1] != keys[2][1]
    assert not list(tmp_path.glob("hub/**/*.safetensors"))
    run(
        "import emodsc, numpy",
        f"feature = dict(feature='embedding', encoder='lab/tiny', revision='{'a' * 40}')",
        "numpy.save('found', emodsc.extract(numpy.zeros(800), 16_000, feature))",
    )
    expected = embed(tmp_path / ("a" * 40), np.zeros(800))
    np.testing.assert_allclose(np.load(shell.root / "found.npy"), expected, atol=1e-5)
    site.faults["/lab/tiny/resolve/main/config.json"] = [(403,)]
    assert run(pin).split()[-2:] == keys[2]


def test_without_the_extra_only_the_features_stage_stops(workspace, monkeypatch):
    monkeypatch.setattr("emodsc.core.errors.find_spec", lambda name: None)
    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    save_encoder(workspace.root / "encoder", "wav2vec2")
    features = {"embedding": {"encoder": "encoder"}}
    with pytest.raises(EmodscError, match="its `embedding` extra"):
        run_to_features(workspace, params_for(experiment={"model": "probe"}, features=features))
    assert workspace.plan.exists()


def test_the_encoder_runs_on_the_device_that_it_is_given(tmp_path):
    save_encoder(tmp_path)
    feature = Embedding(encoder=str(tmp_path)).pinned(Path)
    # This device works out shapes and no values, so all goes well until the result is fetched.
    with pytest.raises(NotImplementedError, match="Cannot copy out of meta tensor"):
        feature.compute_batch([Signal(voice(), 16_000)], "meta")
