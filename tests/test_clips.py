"""Clips as stretches of a recording, from the reader to the export."""

import tracemalloc
from collections import Counter

import numpy as np
import polars as pl
import pytest
import soundfile
from builders import (
    params_for,
    replace_rows,
    run_catalog,
    run_here,
    run_to_features,
    run_to_results,
    voice,
    write_clip,
)

import emodsc
from emodsc.audio import clips, decode
from emodsc.audio.clips import Clip, read_clips
from emodsc.audio.read import audio_hash, read_audio
from emodsc.core import workers
from emodsc.corpora.base import CorpusRecipe
from emodsc.dataset.catalog import read_catalog, usable
from emodsc.dataset.measures import measure
from emodsc.evaluation.other_corpus import score_corpus
from emodsc.pipeline import export
from emodsc.report.card import write_card
from emodsc.store import build

RATE = 16_000
STEREO = np.random.default_rng(0).uniform(-0.5, 0.5, (10 * RATE, 2)).astype("float32")


@pytest.fixture
def opened(monkeypatch):
    """Counts how often each recording is decoded."""
    counts, real = Counter(), clips.decoding
    monkeypatch.setattr(clips, "decoding", lambda file: counts.update([file]) or real(file))
    return counts


@pytest.mark.parametrize(
    ("name", "subtype"), [("a.wav", "PCM_16"), ("a.wav", "IMA_ADPCM"), ("a.flac", "PCM_16")]
)
def test_stretches_in_any_order_equal_slices_and_take_one_pass(
    tmp_path, monkeypatch, opened, name, subtype
):
    monkeypatch.setattr(decode, "_BLOCK_FRAMES", 5000)
    path = str(write_clip(tmp_path / name, STEREO, subtype=subtype))
    whole = soundfile.read(path, dtype="float32")[0]
    spans = [(8, None), (1, 6), (1.5, 2), (2, 2.25), (5.5, 7), (None, 0.5), (9.1, 9.2)]
    for extra in ([], [Clip(path), Clip(path, channel=1)]):
        wanted = [Clip(path, *span, channel) for span in spans for channel in (None, 0, 1)] + extra
        found = dict(read_clips(wanted))
        for clip in wanted:
            part = whole[round((clip.start or 0) * RATE) : clip.end and round(clip.end * RATE)]
            expected = part.mean(axis=1) if clip.channel is None else part[:, clip.channel]
            np.testing.assert_array_equal(found[clip].samples, expected, strict=True)
    assert opened == {path: 2}


def test_a_plain_file_is_not_decoded_up_to_the_clip(tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "_BLOCK_FRAMES", 5000)
    path, reads, real = str(write_clip(tmp_path / "a.wav", STEREO)), [], soundfile.SoundFile.read
    monkeypatch.setattr(
        soundfile.SoundFile, "read", lambda *args, **kw: reads.append(1) or real(*args, **kw)
    )
    dict(read_clips([Clip(path, 3, 3.2), Clip(path, 7, 7.2)]))
    assert len(reads) == 2


@pytest.mark.parametrize("name", ["long.wav", "long.flac"])
def test_a_recording_past_the_limit_is_cut_up_in_little_memory(tmp_path, name):
    path = str(write_clip(tmp_path / name, np.zeros(30 * 60 * 8000, "int16"), 8000))
    assert str(next(read_clips([Clip(path, 1)]))[1]).startswith("too long")
    tracemalloc.start()
    wanted = [Clip(path, start, start + 4) for start in range(0, 1790, 3)]
    lengths = {len(audio.samples) for _, audio in read_clips(wanted)}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lengths == {32_000}
    assert peak < 30 * 60 * 8000 * 4 / 3


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_stretch_that_is_not_there_gives_its_reason_and_spares_the_others(tmp_path, name):
    path = str(write_clip(tmp_path / name, STEREO))
    expected = {
        Clip(path, -1, 2): "no such stretch: from -1 to 2 s",
        Clip(path, 2, 2): "no such stretch: from 2 to 2 s",
        Clip(path, 1, 2, 2): "no such channel: 2, of 2 counted from 0",
        Clip(path, 1, 2, -1): "no such channel: -1, of 2 counted from 0",
        Clip(path, 1500, 3000): "no such stretch: the recording ends at 10.00 s",
        Clip(path, 9, 11): "truncated: the recording ends at 10.00 s",
        Clip(path, 9, 10.001): None,
        Clip(path + "x", 1, 2): "unreadable: No such file or directory",
    }
    found = {clip: getattr(audio, "note", str(audio)) for clip, audio in read_clips(expected)}
    assert found == expected


def test_measures_serve_any_subset_of_a_folder(tmp_path, opened):
    files = [Clip(str(write_clip(tmp_path / f"{seed}.wav", voice(seed)))) for seed in range(6)]
    for subset in (files[:4], files[2:], files[::2]):
        assert set(measure(subset, run_here)) == set(subset)
    assert opened == {clip.location: 1 for clip in files}
    write_clip(tmp_path / "0.wav", voice(9))
    assert measure(files, run_here)[files[0]].audio_hash == audio_hash(*read_audio(files[0][0]))
    assert opened.total() == 7


class Calls(CorpusRecipe):
    turns: list

    def clips(self, files):
        recordings = {file.relative: file for file in files.recordings}
        for name, label, start, end, side in self.turns:
            place = {"start": start, "end": end, "channel": side}
            yield recordings[name], self.label(label, f"{name[0]}{side}", **place)


def calls(turns):
    options = {"calls": {"corpus": "test_clips:Calls", "turns": turns}}
    dataset = {"split": {"recordings": "shared"}}
    return params_for(["calls"], dataset, {"augment": ["noise"]}, options)


@pytest.fixture
def turns(workspace):
    """Two calls with six turns on each channel, and each turn as a file of the demo's corpus."""
    found = []
    for number, call in enumerate(["a.wav", "b.flac"]):
        sides = np.zeros((6 * RATE, 2), "int16")
        for turn, side in np.ndindex(6, 2):
            samples = (voice(100 * number + 2 * turn + side) * 2**15).astype("int16")
            sides[turn * RATE :, side][: len(samples)] = samples
            label = ["anger", "fear"][turn % 2]
            name = f"synthetic_f{2 * number + side + 1}_{label}_{turn + 1}.wav"
            write_clip(workspace.raw / "synthetic" / name, samples)
            found.append((call, label, turn, turn + 0.5, side))
        write_clip(workspace.raw / "calls" / call, sides)
    return found


def test_the_catalog_has_a_row_for_each_clip_and_finds_their_duplicates(workspace, turns):
    write_clip(workspace.raw / "calls/unused.wav", voice(999))
    more = [("a.wav", "anger", 0, 0.7, 0), ("a.wav", "fear", 7, 8, 0)]
    catalog = run_catalog(workspace, calls(turns + more))
    assert usable(catalog)["start", "end", "channel"].rows() == [each[2:] for each in turns]
    assert dict(catalog.drop_nulls("excluded")["clip_id", "excluded"].rows()) == {
        "calls/a.wav@0.0-0.7#0": "near-duplicate: the same take as calls/a.wav@0.0-0.5#0",
        "calls/a.wav@7.0-8.0#0": "no such stretch: the recording ends at 6.00 s",
        "calls/unused.wav": "no label",
    }
    with pytest.raises(emodsc.EmodscError, match="a.wav@0.0-0.5#0: listed twice"):
        run_catalog(workspace, calls(turns + turns[:1]))


def test_clips_give_the_rows_and_the_export_of_their_own_files(
    workspace, tmp_path, turns, monkeypatch, opened
):
    def outputs(name, params):
        assert run_to_features(workspace, params) == 2 * len(turns)
        catalog = read_catalog(workspace.catalog)
        hashes = dict(catalog["clip_id", "audio_hash"].rows())
        loaded = emodsc.load_features(workspace.root, view="noise")
        export.export_dataset(workspace, params, "main", tmp_path / name, 0, None)
        sounds = sorted(path.read_bytes() for path in (tmp_path / name).glob("*/*.flac"))
        return dict(zip(map(hashes.get, loaded.clip_ids), loaded.values, strict=True)), sounds

    monkeypatch.setattr(export, "run_in_pool", run_here)
    monkeypatch.setattr(build, "MAX_WEIGHT", 4)
    monkeypatch.setattr(workers, "_BATCH", 5)
    expected = outputs("files", params_for(experiment={"augment": ["noise"]}))
    monkeypatch.setenv("EMODSC_STORE", str(tmp_path / "another store"))
    opened.clear()
    np.testing.assert_equal(outputs("stretches", calls(turns)), expected)
    # For the catalog, the features and the export.
    assert sorted(opened.values()) == [3, 3]
    assert run_to_features(workspace, calls([*turns[1:], ("a.wav", "anger", 0, 0.4, 0)])) == 2


def test_stretches_take_the_rows_that_their_files_left_in_the_store(workspace, turns):
    assert run_to_features(workspace, params_for(experiment={"augment": ["noise"]})) == 48
    assert run_to_features(workspace, calls(turns)) == 0


def test_a_model_scores_stretches_as_it_does_their_files(workspace, turns):
    for seed in range(12):
        name = f"other/{seed % 3}_{['anger', 'fear'][seed % 2]}_{seed}.wav"
        write_clip(workspace.raw / name, voice(500 + seed))
    options = {"other": {"pattern": "{speaker}_{label}_*"}}
    experiment = {"model": "probe", "features": "spectral162"}
    run_to_results(workspace, params_for(["other"], None, experiment, options))
    model = emodsc.load_model(workspace.model("one"))
    corpora = params_for().corpus("synthetic"), calls(turns[::-1]).corpus("calls")
    files, stretches = (score_corpus(workspace, model, each, run_here) for each in corpora)
    assert files["clips"] == len(turns)
    for measure_name in ("uar", "calibration_error", "classes"):
        assert stretches[measure_name] == files[measure_name]


def test_loaded_features_and_the_card_place_each_clip_in_its_recording(workspace, turns):
    params = calls([*turns, ("a.wav", "fear", 0.6, 0.9, 1), ("a.wav", "fear", 7, 8, 0)])
    run_to_features(workspace, params)
    table = emodsc.load_features(workspace.root).to_polars()
    name = pl.col("path").str.extract(r"(\w+\.\w+)$")
    assert sorted(table.select(name, "label", "start", "end", "channel").rows()) == sorted(turns)
    write_card(workspace, params)
    card = workspace.card.read_text()
    assert "<td>data/raw/calls/a.wav@0.6-0.9#1</td><td>silent</td>" in card
    assert "<td>data/raw/calls/a.wav@7.0-8.0#0</td><td>no such stretch" in card
    assert '"Files">2</td><td class="n" data-name="Clips">26</td>' in card
    assert "Recordings" in card
    assert "recordings shared with training" in card


def test_a_catalog_without_the_columns_holds_whole_files(workspace, turns):
    run_to_features(workspace, params_for())
    catalog, columns = read_catalog(workspace.catalog), ["start", "end", "channel"]
    assert catalog.select(pl.col(columns).is_null().all()).row(0) == (True, True, True)
    replace_rows(workspace.catalog, catalog.drop(columns))
    assert read_catalog(workspace.catalog).select(catalog.columns).equals(catalog)
