import json
import shutil

import numpy as np
import polars as pl
import psutil
import pytest
import reference
from builders import params_for, run_here, run_to_features, voice, write_clip
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import emodsc
from emodsc import EmodscError
from emodsc.audio.clips import Audio
from emodsc.audio.read import audio_hash, read_audio
from emodsc.audio.resample import resample
from emodsc.audio.trim import Trim
from emodsc.augment.registry import TRANSFORMS
from emodsc.corpora.voices import generate
from emodsc.dataset.catalog import read_catalog
from emodsc.features.base import Feature
from emodsc.features.registry import FEATURES
from emodsc.pipeline.adopt import adopt_shards
from emodsc.pipeline.features import locate_clips
from emodsc.store import build, job
from emodsc.store.build import stored_rows
from emodsc.store.index import Index
from emodsc.store.recipe import Recipe
from emodsc.store.rows import HashedClip
from emodsc.store.shard import DamagedShard, Shard, read_shard, shards_in, write_shard

CLIPS = 21
NOISY = {"augment": ["noise"]}


@pytest.fixture
def corpus(workspace, monkeypatch):
    monkeypatch.setattr(build, "MAX_WEIGHT", 20)
    generate(workspace.raw / "synthetic", speakers=3, takes=1)
    return workspace.raw / "synthetic"


def shards(workspace):
    views = [
        paths
        for each in Index.read(workspace.index("one")).inputs
        for paths in each.shards.values()
    ]
    return {path: (workspace.root / path).read_bytes() for paths in views for path in paths}


@given(arrays("float32", array_shapes(min_dims=2, max_dims=3)), st.text(), st.data())
def test_a_shard_reads_back_whole_or_not_at_all(tmp_path_factory, values, name, data):
    texts = [f"{name}{number}" for number in range(len(values))]
    path = write_shard(
        tmp_path_factory.mktemp("shard"), "a", Shard(texts, texts, texts, values), series=False
    )
    assert read_shard(path).clip_ids == texts
    np.testing.assert_array_equal(read_shard(path).values, values, strict=True)
    content = bytearray(path.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] ^= 1
    path.write_bytes(content)
    with pytest.raises(DamagedShard):
        read_shard(path)


@given(st.integers(1, 5), st.lists(st.integers(1, 9), min_size=1, max_size=5))
def test_a_series_is_stored_unpadded_and_opens_with_plain_numpy(tmp_path_factory, bands, lengths):
    rows = [np.random.default_rng(n).random((bands, n), np.float32) for n in lengths]
    texts = [f"é{number}" for number in range(len(rows))]
    folder = tmp_path_factory.mktemp("shard")
    path = write_shard(folder, "a", Shard(texts, texts, texts, rows), series=True)
    with np.load(path) as plain:
        assert plain["clip_id"].tolist() == texts
        cut = np.split(plain["values"], plain["offsets"][1:-1])
    for row, plainly, mapped in zip(rows, cut, read_shard(path).values, strict=True):
        np.testing.assert_array_equal(plainly.T, row)
        np.testing.assert_array_equal(mapped, row)
        assert not mapped.flags.owndata


def test_mapped_shards_hold_no_files_open(tmp_path):
    path = write_shard(tmp_path, "a", Shard(["a"], ["a"], ["a"], [np.ones((2, 3))]), series=True)
    before = psutil.Process().num_fds()
    kept = [read_shard(path) for _ in range(50)]
    assert (psutil.Process().num_fds(), kept[-1].values[0].sum()) == (before, 6)


@given(st.integers(0, 3000), st.integers(0, 10**6))
def test_chunks_cover_the_clips_and_a_new_clip_changes_few(count, new):
    def cut(ids):
        return [tuple(ids[run]) for run in build.chunks(ids, [3.0] * len(ids))]

    ids = sorted(f"{number * 331:07}" for number in range(count))
    before, after = cut(ids), cut(sorted([*ids, f"{new:07}x"]))
    assert [each for chunk in before for each in chunk] == ids
    assert max(map(len, after)) <= 128
    assert len(set(before) - set(after)) <= 3


def test_shards_hold_librosas_values_and_open_with_plain_polars(workspace, corpus):
    run_to_features(workspace, params_for(trim={"mode": "none"}))
    table = pl.read_parquet(workspace.features / "spectral162/original-*/*.parquet")
    assert table.height == CLIPS
    for clip_id, values in table["clip_id", "values"].head(3).rows():
        samples = resample(*read_audio(workspace.raw / f"{clip_id}.wav"), 22_050)
        np.testing.assert_allclose(values, reference.spectral162(samples), 1e-3, 1e-4)


def test_a_new_split_balance_or_label_scheme_computes_nothing(workspace, corpus):
    assert run_to_features(workspace, params_for(experiment=NOISY)) == 2 * CLIPS
    for dataset in ({"split": {"seed": 5}}, {"balance": "none"}, {"labels": ["anger", "fear"]}):
        assert run_to_features(workspace, params_for(dataset=dataset, experiment=NOISY)) == 0


@pytest.mark.parametrize("model", ["cnn1d", "transformer"])
def test_adding_a_clip_computes_its_rows_and_equals_a_fresh_build(workspace, corpus, store, model):
    params = params_for(experiment={**NOISY, "model": model})
    run_to_features(workspace, params)
    before = shards(workspace)
    write_clip(corpus / "synthetic_f1_fear_2.wav", voice())
    assert run_to_features(workspace, params) == 2
    after = shards(workspace)
    assert len(before.keys() - after.keys()) == 2 < len(before)
    shutil.rmtree(store)
    assert run_to_features(workspace, params) == 2 * CLIPS + 2
    assert shards(workspace) == after


def test_replaced_audio_is_recomputed(workspace, corpus):
    run_to_features(workspace, params_for())
    before = workspace.index("one").read_text()
    write_clip(corpus / "synthetic_f1_fear_1.wav", voice())
    assert run_to_features(workspace, params_for()) == 1
    assert workspace.index("one").read_text() != before


def test_draws_are_recorded_and_follow_the_augmentations_seed(workspace, corpus):
    def amounts(**sections):
        run_to_features(workspace, params_for(**sections))
        paths = Index.read(workspace.index("one")).inputs[0].shards["noise"]
        draws = [draw for path in paths for draw in read_shard(workspace.root / path).draws]
        return [json.loads(draw)[0]["amount"] for draw in draws]

    first = amounts(experiment=NOISY)
    assert len(set(first)) == CLIPS
    assert amounts(experiment={**NOISY, "train": {"seeds": [7]}}) == first
    assert not set(amounts(experiment=NOISY, augmentations={"noise": {"seed": 1}})) & set(first)


def test_a_shard_cut_short_is_never_read_and_is_rebuilt(workspace, corpus):
    run_to_features(workspace, params_for())
    sound = shards(workspace)
    path, content = next(iter(sound.items()))
    (workspace.root / path).write_bytes(content[:-100])
    with pytest.raises(DamagedShard):
        Index.read(workspace.index("one")).inputs[0].load(workspace.root, [("any", "original")])
    assert 0 < run_to_features(workspace, params_for()) < CLIPS
    assert shards(workspace) == sound


def test_pulled_shards_are_taken_into_the_store(workspace, corpus, store):
    run_to_features(workspace, params_for())
    shutil.rmtree(store)
    adopt_shards(workspace)
    shutil.rmtree(workspace.features)
    assert run_to_features(workspace, params_for()) == 0


def test_a_row_that_the_shards_lack_is_an_error(workspace, corpus):
    run_to_features(workspace, params_for())
    with pytest.raises(EmodscError, match="lack 1 rows"):
        Index.read(workspace.index("one")).inputs[0].load(workspace.root, [("new", "original")])


@pytest.mark.parametrize("model", ["cnn1d", "transformer"])
@pytest.mark.parametrize("named_for_it", [True, False])
def test_shards_of_another_format_version_are_rebuilt(workspace, corpus, model, named_for_it):
    params = params_for(experiment={"model": model})
    with pytest.MonkeyPatch.context() as patch:
        for module in ["shard", "build"][: 1 + named_for_it]:
            patch.setattr(f"emodsc.store.{module}.VERSION", 2)
        run_to_features(workspace, params)
    assert [run_to_features(workspace, params) for _ in range(2)] == [CLIPS, 0]
    assert sum(len(read_shard(workspace.root / p).values) for p in shards(workspace)) == CLIPS


def test_two_settings_of_one_feature_live_side_by_side(workspace, corpus):
    experiments = {
        name: {"dataset": "main", "model": "cnn2d", "features": [feature]}
        for name, feature in (("one", "image"), ("two", "small"))
    }
    params = params_for(
        features={"small": {"feature": "image", "size": 16}}, experiments=experiments
    )
    assert run_to_features(workspace, params) == 2 * CLIPS
    row = [("synthetic/synthetic_f1_fear_1", "original")]
    inputs = [Index.read(workspace.index(name)).inputs[0] for name in experiments]
    assert [each.load(workspace.root, row).shape for each in inputs] == [(1, 64, 64), (1, 16, 16)]


def test_copies_and_chains_record_each_draw_and_masks_store_nothing(workspace, corpus):
    def run(augment):
        params = params_for(
            experiment={"augment": augment}, augmentations={"rir": {"folder": "rooms"}}
        )
        return run_to_features(workspace, params)

    write_clip(workspace.root / "rooms/hall.wav", voice(1, 0.05))
    assert run({"rir+awgn": 1}) == 2 * CLIPS
    assert run({"rir+awgn": 2, "specaugment": 3, "rir+awgn+specaugment": 1}) == CLIPS
    stored = Index.read(workspace.index("one")).inputs[0].shards
    assert list(stored) == ["original", "rir+awgn", "rir+awgn.2"]
    first, second = (
        json.loads(read_shard(workspace.root / stored[v][0]).draws[0]) for v in list(stored)[1:]
    )
    assert first[0] == {"response": "hall.wav"}
    assert first[1]["snr_db"] != second[1]["snr_db"]
    write_clip(workspace.root / "rooms/hall.wav", voice(2, 0.05))
    assert run({"rir+awgn": 1}) == CLIPS


class Batched(Feature):
    """Each row says how it was computed."""

    uses_device = True
    sample_rate: int = 16_000

    def compute(self, signal):
        raise NotImplementedError

    def compute_batch(self, signals, device):
        return [[len(signals), device == "cuda:1", signal.samples[99]] for signal in signals]


class OneByOne(Batched):
    def compute(self, signal):
        return [1, 2]


def in_memory(count, seconds):
    sounds = [Audio(voice(seed, seconds), 16_000) for seed in range(count)]
    return [HashedClip(str(n), audio_hash(*e[:2]), seconds, e) for n, e in enumerate(sounds)]


@pytest.mark.parametrize(("device", "limit"), [("cpu", "BATCH_S"), ("cuda:1", "GPU_BATCH_S")])
def test_a_feature_gets_bounded_batches_and_the_device(monkeypatch, device, limit):
    monkeypatch.setattr(job, limit, 3.5)
    clips = in_memory(7, 1)
    inputs = [[Recipe(Trim(mode="none"), kind(), "original", ())] for kind in (Batched, OneByOne)]
    batched, single = stored_rows(inputs, clips, run_here, device)
    for clip, size in zip(clips, [3, 3, 3, 3, 3, 3, 1], strict=True):
        expected = [size, device != "cpu", clip.source.samples[99]]
        assert batched[clip.audio_hash, "original"].tolist() == expected
        assert single[clip.audio_hash, "original"].tolist() == [1, 2]


def test_features_share_each_view_and_no_row_depends_on_its_batch(tmp_path, monkeypatch):
    noise, made = TRANSFORMS.create({"transform": "noise"}), []
    inputs = [
        [Recipe(Trim(), FEATURES.create({"feature": name}), view, (noise,)) for view in "ab"]
        for name in ("spectral162", "image")
    ]
    real, clips = type(noise).apply, in_memory(3, 0.5)
    monkeypatch.setattr(type(noise), "apply", lambda *args: made.append(1) or real(*args))
    together = stored_rows(inputs, clips, run_here)
    assert len(made) == 2 * len(clips)
    monkeypatch.setenv("EMODSC_STORE", str(tmp_path / "another store"))
    monkeypatch.setattr(job, "BATCH_S", 0)
    np.testing.assert_equal(stored_rows(inputs, clips, run_here), together)


def test_stored_rows_come_from_any_shard_and_only_new_ones_are_written(workspace, corpus, store):
    params, before = params_for(experiment=NOISY), set()

    def new_rows():
        paths = set(shards_in(store / "shards", 1)) - before
        before.update(paths)
        return sum(len(read_shard(path).clip_ids) for path in paths)

    assert run_to_features(workspace, params) == new_rows()
    recipes = [*map(Recipe.create, json.loads(workspace.plan.read_text())["recipes"].values())]
    clips = locate_clips(workspace, params, read_catalog(workspace.catalog))[::4]
    (rows,) = stored_rows([recipes], clips, None)
    loaded = emodsc.load_features(workspace.root, view="noise")
    expected = loaded.values[loaded.clip_ids.index(clips[1].clip_id)]
    np.testing.assert_array_equal(rows[clips[1].audio_hash, "noise"], expected)
    assert (len(rows), new_rows()) == (2 * len(clips), 0)
    others = in_memory(3, 0.5)
    for subset, computed in ((others[:2], 4), (others[1:], 2), (others[::2], 0)):
        stored_rows([recipes], clips + subset, run_here)
        assert new_rows() == computed
    for path in before:
        path.write_bytes(path.read_bytes().replace(b"amount", b"broken"))
    np.testing.assert_equal(stored_rows([recipes], clips, run_here), [rows])
    assert new_rows() == len(clips)
