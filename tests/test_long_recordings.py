"""Long recordings in every format: one pass, little memory, and work that can be shared out."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest
import soundfile
from builders import (
    params_for,
    run_catalog,
    run_here,
    run_to_features,
    run_to_results,
    voice,
    write_clip,
)
from test_clips import calls
from test_decoding import encoded

import emodsc
from emodsc.audio import clips, decode
from emodsc.audio.clips import Clip, read_clips
from emodsc.core import workers
from emodsc.core.files import read_json
from emodsc.dataset import measures
from emodsc.dataset.catalog import read_catalog, usable
from emodsc.dataset.measures import measure
from emodsc.store import build
from emodsc.store.rows import HashedClip

RATE, TURNS = 16_000, 12
FORMATS = {
    "wav": ("wav", "pcm_s16le"),
    "mp3": ("mp3", "libmp3lame"),
    "opus": ("ogg", "libopus"),
    "m4a": ("ipod", "aac"),
}


def write(folder, name, samples):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(encoded(*FORMATS[name.rpartition(".")[2]], samples=samples))
    return str(folder / name)


def conversation(seed):
    return np.concatenate([np.pad(voice(seed + turn), RATE // 4) for turn in range(TURNS)])


def turns_of(*names):
    labels = ["anger", "fear"]
    return [(name, labels[n % 2], n, n + 1, 0) for name in names for n in range(TURNS)]


@pytest.fixture
def decoded(monkeypatch):
    """Counts the seconds that FFmpeg decodes of each recording, in small pieces of work."""
    seconds, real = Counter(), decode._by_ffmpeg

    def counting(location, opened):
        def blocks(found):
            for block in found:
                seconds[location] += len(block) / decoding.sample_rate
                yield block

        decoding = real(location, opened)
        decoding.blocks = blocks(decoding.blocks)
        return decoding

    monkeypatch.setattr(decode, "_by_ffmpeg", counting)
    monkeypatch.setattr(clips, "_SECTION_S", 2)
    monkeypatch.setattr(build, "MAX_WEIGHT", 10)
    monkeypatch.setattr(workers, "_BATCH", 2)
    return seconds


@pytest.mark.parametrize("suffix", ["mp3", "opus", "m4a"])
def test_each_stage_decodes_a_compressed_recording_once(workspace, decoded, suffix):
    names = [f"{call}.{suffix}" for call in "abc"]
    for number, name in enumerate(names):
        write(workspace.raw / "calls", name, conversation(100 * number))
    for stage in (run_catalog, run_to_features):
        decoded.clear()
        stage(workspace, calls(turns_of(*names)))
        assert list(decoded.values()) == pytest.approx([TURNS] * 3, abs=0.2)


def test_comparing_many_close_clips_takes_one_more_pass(workspace, decoded):
    for name in ("a.wav", "b.mp3", "c.m4a"):
        write(workspace.raw / "calls", name, conversation(0))
    catalog = run_catalog(workspace, calls(turns_of("a.wav", "b.mp3", "c.m4a")))
    assert usable(catalog)["path"].to_list() == ["data/raw/calls/a.wav"] * TURNS
    assert max(decoded.values()) < 2 * TURNS + 0.5


@pytest.mark.parametrize("suffix", FORMATS)
def test_memory_does_not_grow_with_the_recording(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(decode, "_BLOCK_FRAMES", 1 << 16)
    path = write(tmp_path, f"a.{suffix}", np.zeros(120 * RATE, "float32"))
    tracemalloc.start()
    found = read_clips(Clip(path, start, start + 1) for start in [*range(30), 118])
    ((size, rate),) = {(audio.samples.nbytes, audio.sample_rate) for _, audio in found}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 4 * rate
    assert peak < 120 * size / 4


@pytest.mark.parametrize(("suffix", "is_shared"), [("wav", True), ("mp3", False)])
def test_workers_share_one_recording_only_if_seeking_is_exact(tmp_path, decoded, suffix, is_shared):
    path, batches = write(tmp_path, f"a.{suffix}", conversation(0)), []
    wanted = [Clip(path, start, start + 1) for start in reversed(range(TURNS))]
    measure(wanted, lambda work, jobs, names: batches.extend(jobs) or run_here(work, jobs, names))
    chunks = build.chunked([HashedClip(clip.suffix, "", 1, clip) for clip in sorted(wanted)])
    assert (len(batches) > 2, len(dict(chunks)) > 2) == (is_shared, is_shared)


@pytest.mark.parametrize("suffix", ["wav", "mp3"])
def test_changing_a_row_measures_and_computes_that_clip_alone(workspace, monkeypatch, suffix):
    names = [f"{call}.{suffix}" for call in "abc"]
    for number, name in enumerate(names):
        write(workspace.raw / "calls", name, conversation(100 * number))
    turns = [*turns_of(*names), (names[2], "anger", 50, 51, 0)]
    run_to_features(workspace, calls(turns))
    read = []
    monkeypatch.setattr(measures, "read_clips", lambda own: read.extend(own) or read_clips(own))
    turns[3] = (names[0], "fear", 3, 3.6, 0)
    turns[4] = (names[0], "fear", 4, 5, 0)
    # The new stretch's two views. A new label needs no audio.
    assert run_to_features(workspace, calls(turns)) == 2
    assert [clip.suffix for clip in read] == ["@3.0-3.6#0"]


def test_overlaps_and_echoes_are_kept_and_only_the_same_sound_is_a_copy(workspace):
    speech = np.concatenate([voice(seed) for seed in range(40)])
    hiss = 1e-4 * np.random.default_rng(0).standard_normal(len(speech))
    write_clip(workspace.raw / "calls/a.wav", np.stack([speech, speech / 8, speech + hiss], 1))
    turns = [
        ("a.wav", "anger", 0, 19.7, 0),
        ("a.wav", "fear", 0.3, 20, 0),
        ("a.wav", "fear", 0, 19.7, 1),
        ("a.wav", "anger", 0, 19.7, 2),
    ]
    catalog = run_catalog(workspace, calls(turns))
    assert dict(catalog.drop_nulls("excluded")["clip_id", "excluded"].rows()) == {
        "calls/a.wav@0.0-19.7#2": "near-duplicate: the same take as calls/a.wav@0.0-19.7#0"
    }


def join_into_calls(files, folder, callers):
    """Write stereo calls of one speaker or two, with both channels at once, and their table."""
    speakers = sorted({file.name[:2] for file in files})
    lines = ["file,start,end,channel,speaker,emotion"]
    for call in np.reshape(speakers, (-1, callers)).tolist():
        name, sides = f"{'-'.join(call)}.wav", [np.zeros(0, "int16")] * 2
        for turn, file in enumerate(each for each in files if each.name[:2] in call):
            speaker, label = file.name[:2], emodsc.parse_clip("emodb", file.name).source_label
            side = call.index(speaker) if callers == 2 else turn % 2
            samples, start = soundfile.read(file, dtype="int16")[0], len(sides[side])
            sides[side] = np.concatenate([sides[side], samples, np.zeros(5003, "int16")])
            end = start + len(samples)
            lines.append(f"{name},{start / RATE},{end / RATE},{side},{speaker},{label}")
        length = max(map(len, sides))
        write_clip(folder / name, np.stack([np.pad(s, (0, length - len(s))) for s in sides], 1))
    (folder / "segments.csv").write_text("\n".join(lines))


def clips_and_scores(workspace, corpus, recordings="apart", features="spectral162"):
    options = {corpus: {"table": f"data/raw/{corpus}/segments.csv"}} if corpus != "emodb" else None
    split = {"folds": "each", "validation": 0, "recordings": recordings}
    dataset = {"labels": "own", "balance": "weights", "split": split}
    experiment = {"model": "probe", "features": features}
    run_to_results(workspace, params_for([corpus], dataset, experiment, options))
    scores = read_json(workspace.report("one") / "metrics.json")["test"]
    hashes = sorted(usable(read_catalog(workspace.catalog))["audio_hash"])
    return hashes, {key: scores[key] for key in ("clips", "uar", "accuracy")}


def test_emodb_joined_into_calls_gives_the_clips_and_the_score_of_its_files(workspace, real_data):
    (workspace.raw / "emodb").symlink_to(real_data / "corpora/emodb")
    expected = clips_and_scores(workspace, "emodb")
    assert len(expected[0]) == 535
    files = sorted((real_data / "corpora/emodb").rglob("*.wav"))
    # With two speakers a call, leaving one out is the same protocol only if calls may be parted.
    for corpus, callers, recordings in (("alone", 1, "apart"), ("pairs", 2, "shared")):
        join_into_calls(files, workspace.raw / corpus, callers)
        assert clips_and_scores(workspace, corpus, recordings) == expected
