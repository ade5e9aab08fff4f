"""`emodsc extract`, `load_features` and `emodsc cache`, and the store under failures."""

import json
import re
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import librosa
import numpy as np
import psutil
import pytest
import reference
import torch
from builders import params_for, run_here, run_to_features, voice, write_clip

import emodsc
from emodsc.audio import clips
from emodsc.audio.read import read_audio
from emodsc.audio.trim import Trim
from emodsc.corpora.voices import generate
from emodsc.features.registry import FEATURES
from emodsc.pipeline.extract import extract_folder
from emodsc.pipeline.workspace import Workspace
from emodsc.store import index
from emodsc.store import prune as maintenance
from emodsc.store.build import building
from emodsc.store.shard import shards_in


@pytest.fixture
def audio(tmp_path):
    for seed, name in enumerate(["a/one.wav", "b/one.flac", "=é.wav"]):
        write_clip(tmp_path / "audio" / name, voice(seed, 0.3 + seed / 10))
    return tmp_path / "audio"


def extract(audio, out, *names):
    features = {name: FEATURES.create({"feature": name}) for name in names}
    return extract_folder(audio, features, Trim(mode="none"), out, run_here)


def start(*arguments, **options):
    command = [sys.executable, "-m", "emodsc", *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


def finish(process, fails=False):
    output = process.communicate(timeout=300)[0]
    assert (bool(process.returncode), "Traceback" in output) == (fails, False), output
    return output


def test_the_command_gives_librosas_values_and_lists_what_it_left_out(audio, tmp_path):
    (audio / "broken.wav").write_bytes(b"")
    out = tmp_path / "out"
    options = ["--feature", "spectral162", "mel", "--set", "mel.bands=40", "--out", out]
    assert "of 3 clips" in finish(start("extract", audio, *options))
    assert list(json.loads((out / "excluded.json").read_text())) == ["broken.wav"]
    vectors, mels = (emodsc.load_features(out, name) for name in ("spectral162", "mel"))
    assert vectors.clip_ids == mels.clip_ids == ["=é.wav", "a/one.wav", "b/one.flac"]
    for name, vector, mel in zip(vectors.clip_ids, vectors.values, mels.values, strict=True):
        np.testing.assert_allclose(
            vector, reference.spectral162(librosa.load(audio / name)[0]), 1e-3, 1e-4
        )
        np.testing.assert_allclose(
            mel, reference.mel(librosa.load(audio / name, sr=48_000)[0], n_mels=40), atol=0.02
        )
    assert "spectral162" in finish(start("cache"))
    assert "2 shards read, 0 damaged" in finish(start("cache", "verify"))


@pytest.mark.parametrize(("name", "shape"), [("image", (64, 64)), ("mel", (128, 57))])
def test_features_load_as_numpy_polars_and_torch(audio, tmp_path, name, shape):
    extract(audio, tmp_path / "out", name)
    loaded = emodsc.load_features(tmp_path / "out")
    assert loaded.values[1].shape == shape
    row = loaded.to_polars()["values"][1].to_numpy()
    np.testing.assert_array_equal(row.T if name == "mel" else row, loaded.values[1])
    batches = list(torch.utils.data.DataLoader(loaded.to_torch()))
    np.testing.assert_array_equal(batches[1][0][0], loaded.values[1])
    with pytest.raises(emodsc.EmodscError, match="Unknown feature `other`"):
        emodsc.load_features(tmp_path / "out", "other")


def test_a_workspaces_features_come_with_their_split_and_labels(workspace):
    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    run_to_features(workspace, params_for(experiment={"augment": ["noise"]}))
    train = emodsc.load_features(workspace.root, split="train", view="noise")
    assert train.values.shape == (14, 162)
    assert train.labels == [clip_id.split("_")[2] for clip_id in train.clip_ids]
    assert train.classes[train.to_torch()[3][1]] == train.labels[3]
    table = train.to_polars()
    assert table["speaker"].to_list() == ["synthetic/" + e.split("_")[1] for e in train.clip_ids]
    assert table["path"].to_list() == [str(workspace.raw / f"{e}.wav") for e in train.clip_ids]
    workspace.catalog.unlink()
    assert emodsc.load_features(workspace.root).paths is None


def test_a_downloads_paths_lead_into_the_store(workspace, store):
    for seed, speaker in enumerate(["03", "03", "08", "08", "09", "09"]):
        write_clip(store / f"downloads/emodb/{speaker}a01{'WT'[seed % 2]}a.wav", voice(seed))
    run_to_features(workspace, params_for(["emodb"]))
    assert emodsc.load_features(workspace.root).paths == sorted(map(str, store.rglob("*.wav")))


def test_an_extracted_folder_gives_paths_and_each_shard_is_read_once(audio, tmp_path, monkeypatch):
    extract(audio, tmp_path / "out", "image")
    read, real = [], index.read_shard
    monkeypatch.setattr(index, "read_shard", lambda path: read.append(path) or real(path))
    loaded = emodsc.load_features(tmp_path / "out")
    assert loaded.to_polars()["path"].to_list() == [str(audio / e) for e in loaded.clip_ids]
    assert (loaded.speakers, read) == (None, shards_in(tmp_path / "out", 2))


def test_a_second_extract_reads_only_what_changed_and_leaves_nothing_stale(
    audio, tmp_path, monkeypatch
):
    extract(audio, tmp_path / "out", "image", "mel")
    write_clip(audio / "a/one.wav", voice(9, 0.3))
    read, real = [], clips.decoding
    monkeypatch.setattr(clips, "decoding", lambda file: read.append(file) or real(file))
    extract(audio, tmp_path / "out", "image")
    assert (set(read), len(shards_in(tmp_path / "out", 2))) == ({str(audio / "a/one.wav")}, 1)
    expected = emodsc.extract(*read_audio(audio / "a/one.wav"), "image")
    np.testing.assert_array_equal(emodsc.load_features(tmp_path / "out").values[1], expected)
    with pytest.raises(emodsc.EmodscError, match="holds other files"):
        extract(audio, audio, "image")


def test_pruning_removes_only_what_nothing_links_to_and_waits_for_runs(audio, tmp_path, store):
    for name in ("image", "mel"):
        extract(audio, tmp_path / name, name)
    shutil.rmtree(tmp_path / "mel")
    total, unused = maintenance.sizes()
    assert (unused["image"], unused["mel"]) == (0, total["mel"])
    with building(Workspace(tmp_path)), pytest.raises(emodsc.EmodscError, match="A run is using"):
        maintenance.prune()
    assert maintenance.prune() == total["mel"] > 0
    assert [path.suffix for path in shards_in(store / "shards", 1)] == [".parquet"]


def test_verifying_removes_a_damaged_shard_and_extract_restores_it(audio, tmp_path):
    extract(audio, tmp_path / "out", "image", "mel")
    shard = shards_in(tmp_path / "out", 2)[1]
    sound = shard.read_bytes()
    shard.write_bytes(sound[:1000] + b"x" + sound[1001:])
    with pytest.raises(emodsc.EmodscError, match="is damaged"):
        emodsc.load_features(tmp_path / "out", "mel")
    assert maintenance.verify(Workspace(tmp_path)) == (2, 1)
    extract(audio, tmp_path / "out", "image", "mel")
    assert shard.read_bytes() == sound


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Enough clips for several shards, and the shards of a run that nothing disturbed."""
    folder = tmp_path_factory.mktemp("many")
    for seed in range(600):
        write_clip(folder / f"audio/{seed}.wav", np.random.default_rng(seed).uniform(-1, 1, 40_000))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMODSC_STORE", str(folder / "store"))
        extract(folder / "audio", folder / "out", "image")
    return folder / "audio", shard_bytes(folder / "out")


def shard_bytes(out):
    return {path.name: path.read_bytes() for path in shards_in(out, 2)}


def extract_many(many, out, **options):
    return start("extract", many[0], "--feature=image", "--out", out, **options)


@pytest.mark.parametrize("victim", ["worker", "run"])
def test_after_a_kill_the_next_run_resumes_to_the_same_bytes(
    many, tmp_path, store, monkeypatch, victim
):
    monkeypatch.setenv("EMODSC_WORKERS", "1")
    process = extract_many(many, tmp_path / "out")
    while process.poll() is None and not shards_in(store / "shards", 1):
        time.sleep(0.005)
    children = psutil.Process(process.pid).children()
    (worker,) = (each for each in children if "--multiprocessing-fork" in each.cmdline())
    (worker if victim == "worker" else process).kill()
    # This returns only once the workers, which share the pipe, have ended too.
    output = finish(process, fails=True)
    assert ("A worker process died" in output) == (victim == "worker")
    assert "600 rows computed" not in finish(extract_many(many, tmp_path / "out"))
    assert shard_bytes(tmp_path / "out") == many[1]


def test_a_write_that_finds_no_room_fails_clearly_and_leaves_no_half_shard(many, tmp_path, store):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    output = finish(extract_many(many, tmp_path / "out", preexec_fn=little_room), fails=True)
    assert "Cannot write in" in output
    assert maintenance.verify(Workspace(tmp_path))[1] == 0
    finish(extract_many(many, tmp_path / "out"))
    assert shard_bytes(tmp_path / "out") == many[1]


def test_two_runs_at_once_share_one_store(many, tmp_path):
    for process in [extract_many(many, tmp_path / name) for name in "ab"]:
        finish(process)
    assert shard_bytes(tmp_path / "a") == shard_bytes(tmp_path / "b") == many[1]


def test_the_documented_ways_to_load_agree(audio, tmp_path, monkeypatch):
    extract(audio, tmp_path / "OUT", "spectral162", "mel")
    study = Workspace(tmp_path / "my-study")
    generate(study.raw / "synthetic", speakers=3, takes=1)
    experiment = {"dataset": "main", "model": "cnn1d", "augment": ["noise"]}
    run_to_features(study, params_for(experiments={"cnn1d": experiment}))
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "clip.wav", voice())
    page, names = Path(__file__).parents[1] / "docs/extract.md", {"samples": voice()}
    for block in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
        exec(block, names)
    np.testing.assert_array_equal(names["by_id"]["a/one.wav"].T, names["mels"].values[1])
    np.testing.assert_array_equal(
        names["vectors"], emodsc.load_features("OUT", "spectral162").values
    )
