"""A whole call through `emodsc predict`, `predict_files` and `stream`."""

import json
import threading
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import soundfile
import torch
from builders import params_for, run_to_results, write_clip
from praatio.textgrid import openTextgrid
from test_decoding import encoded
from tiny_encoders import save_encoder
from typer.testing import CliRunner

import emodsc
from emodsc import EmodscError
from emodsc.cli.main import app
from emodsc.corpora.voices import generate
from emodsc.features.embedding import Embedding
from emodsc.inference.ensemble import Ensemble
from emodsc.inference.prediction import Prediction
from emodsc.pipeline.workspace import Workspace

RATE = 16_000
MARKUP = '</script><b>"x"</b>'
CLASSES = {"anger": MARKUP, "sadness": "=1+1", "neutral": "neutral"}
AROUSAL = {"anger": 5, "neutral": 3, "sadness": 1}
SAID = [(0, "anger"), (1, "sadness"), (0, "anger"), (1, "neutral"), (0, "neutral"), (1, "sadness")]
EMOTIONS = [CLASSES[emotion] for _, emotion in SAID]
STARTS = [1 + 2.75 * place for place in range(len(SAID))]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("trained"))
    generate(voices := workspace.raw / "rated", speakers=6, takes=2)
    clips = [(p.name, *p.stem.split("_")[1:3]) for p in voices.iterdir()]
    rows = [(*clip, AROUSAL[clip[2]]) for clip in clips if clip[2] in AROUSAL]
    table = pl.DataFrame(rows, ["file", "speaker", "emotion", "arousal"], orient="row")
    table.write_csv(workspace.root / "rated.csv")
    save_encoder(encoder := workspace.root / "encoder")
    probe = {"dataset": "main", "model": "probe", "features": ["spectral162"]}
    params = params_for(
        corpora_options={"rated": {"table": "rated.csv"}},
        datasets={
            "main": {"corpora": ["rated"], "labels": CLASSES},
            "rated": {"corpora": ["rated"], "targets": ["arousal"]},
        },
        features={"embedding": {"encoder": str(encoder)}},
        experiments={
            "classes": probe,
            "scales": probe | {"dataset": "rated"},
            "encoder": probe | {"features": ["embedding"]},
        },
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMODSC_STORE", str(workspace.root / "store"))
        run_to_results(workspace, params)
        yield workspace


@pytest.fixture(autouse=True)
def store():
    """The module's own knows where its encoder is."""


@pytest.fixture(scope="module")
def model(trained):
    return emodsc.load_model(trained.model("classes"))


@pytest.fixture(scope="module")
def sound(trained):
    made = np.random.default_rng(0).normal(0, 5e-5, (18 * RATE, 2)).astype("float32")
    for start, (channel, emotion) in zip(STARTS, SAID, strict=True):
        clip = soundfile.read(trained.raw / f"rated/synthetic_{'fm'[channel]}1_{emotion}_1.wav")[0]
        made[round((start - 0.2) * RATE) :, channel][: len(clip)] = clip
    return made


@pytest.fixture
def call(sound, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_clip(tmp_path / "call.wav", sound, subtype="FLOAT").name


@pytest.fixture
def predict(trained):
    def run(*arguments, model="classes", status=0, **options):
        command = ["predict", str(trained.model(model)), *map(str, arguments)]
        done = CliRunner().invoke(app, command, catch_exceptions=False, **options)
        assert done.exit_code == status
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


@pytest.fixture
def voices(monkeypatch):
    """Each call's speakers, as the number of each one's first clip."""
    calls, answers = [], Ensemble.answers

    def recorded(self, outputs, speakers=None, allowed=None):
        calls.append([None if each is None else speakers.index(each) for each in speakers])
        return answers(self, outputs, None, allowed)

    monkeypatch.setattr(Ensemble, "adapts", True)
    monkeypatch.setattr(Ensemble, "answers", recorded)
    return calls


def turns(name="call.wav", speakers=("Ann", "Bo")):
    rows = [(name, at, at + 1.5, c, speakers[c]) for at, (c, _) in zip(STARTS, SAID, strict=True)]
    return pl.DataFrame(rows, ["file", "start", "end", "channel", "speaker"], orient="row")


def test_each_utterance_has_its_time_channel_emotion_and_confidence(predict, call):
    rows = predict(call, "--channels=each", "--no-adapt", "--json")
    assert [(row["channel"], row["emotion"]) for row in rows] == [(c, CLASSES[e]) for c, e in SAID]
    assert [row["start"] for row in rows] == pytest.approx(STARTS, abs=0.2)
    assert all(row["confidence"] == max(row["probabilities"].values()) for row in rows)
    assert [(row["channel"], row["adapted"]) for row in predict(call, "--json")] == [
        (None, False)
    ] * 6


def test_a_summary_weighs_rows_by_their_lengths(predict, call):
    rows = [
        Prediction("a", 0, 1, "x", {"x": 0.9, "y": 0.1}, channel=1),
        Prediction("a", 1, 4, "y", {"x": 0.1, "y": 0.9}, channel=1),
        Prediction("a", 4, 9, error="too short", channel=1),
        Prediction("a", 0, 9, error="no speech", channel=0),
    ]
    silent, heard = emodsc.summarise(rows)
    assert (silent.error, heard.utterances, heard.seconds, heard.emotion) == (
        "no speech",
        2,
        4,
        "y",
    )
    assert heard.probabilities == pytest.approx({"x": 0.3, "y": 0.7})
    each = call, "--channels=each", "--no-adapt"
    table = pl.read_csv(predict(*each, "--summary", "--csv").encode())
    assert table["channel", "utterances", "emotion"].rows() == [(0, 3, MARKUP), (1, 3, "'=1+1")]
    assert predict(*each).endswith("\n\n" + predict(*each, "--summary"))


def test_classes_narrow_the_answers(model, predict, call):
    rows = predict(call, "--classes", "Neutral, =1+1", "--json")
    for row, wide in zip(rows, model.predict_files(call), strict=True):
        total = wide.probabilities["neutral"] + wide.probabilities["=1+1"]
        assert sum(row["probabilities"].values()) == pytest.approx(1)
        assert row["probabilities"].keys() == {"neutral", "=1+1"}
        assert total * row["probabilities"]["neutral"] == pytest.approx(
            wide.probabilities["neutral"], abs=1e-4
        )


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("classes", {"classes": ["neutrl", "=1+1"]}, "no class `neutrl`. Did you mean `neutral`"),
        ("classes", {"classes": ["neutral"]}, "two or more"),
        ("classes", {"channels": "both"}, "channels are `both`"),
        ("classes", {"pause_s": 0}, "pause is 0"),
        ("classes", {"window_s": 3, "segments": "a.csv"}, "Give one"),
        ("classes", {"channels": "each", "speakers": "Ann"}, "speaker of its own"),
        ("classes", {"speakers": ["Ann", "Bo"], "adapt": False}, "2 speakers for 1 clips"),
        ("scales", {"classes": ["a", "b"]}, "gives scales"),
        ("scales", {"speakers": ["Ann"]}, "cannot adapt"),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(trained, name, options, message):
    with pytest.raises(EmodscError, match=message):
        emodsc.load_model(trained.model(name)).predict_files("a.wav", **options)


def test_a_channel_is_adapted_to_within_its_file_and_a_mix_never(model, call, sound, voices):
    other = write_clip(Workspace().root / "other.wav", sound)
    assert all(row.adapted for row in model.predict_files([call, other], channels="each"))
    assert voices == [[0, 1] * 3] * 2
    mono = write_clip(Workspace().root / "mono.wav", sound.sum(axis=1))
    for path, options in [
        (call, {}),
        (mono, {"channels": "each"}),
        (call, {"channels": 0, "adapt": False}),
    ]:
        assert not any(row.adapted for row in model.predict_files(path, **options))
        assert set(voices[-1]) == {None}


def test_named_speakers_are_adapted_to_across_files_and_arrays(trained, model, predict, voices):
    paths = sorted(trained.raw.glob("rated/*anger*"))[:6]
    speakers = ["Ann", 0, "Bo", "Ann", float("nan"), 0]
    rows = list(model.predict_files(paths, speakers=speakers))
    arrays = model.predict_arrays(map(soundfile.read, paths), speakers=np.array(speakers, object))
    assert voices == [[0, 1, None, 0, None, 1]] * 2
    assert [row.path for row in rows] == [*map(str, paths)]
    assert [row.adapted for row in arrays] == [True, True, False, True, False, True]
    assert {(r["speaker"], r["adapted"]) for r in predict(*paths, "--speaker=Ann", "--json")} == {
        ("Ann", True)
    }
    pl.DataFrame({"file": [p.name for p in paths], "speaker": [*"abbaab"]}).write_csv(
        table := trained.root / "speakers.csv"
    )
    list(model.predict_files(paths, segments=table))
    assert voices[-1] == [0, 1, 1, 0, 0, 1]


def test_a_turns_speaker_is_someone_else_in_another_recording(model, call, sound, voices):
    write_clip(Workspace().root / "other.flac", sound)
    pl.concat([turns(), turns("C:\\calls\\other.wav")]).drop("channel").write_csv("turns.csv")
    rows = list(model.predict_files([call, "other.flac", call], segments="turns.csv"))
    assert [row.speaker for row in rows] == ["Ann", "Bo"] * 9
    assert voices[0][:12] == [0, 1] * 3 + [6, 7] * 3


def test_a_table_an_rttm_file_and_a_textgrid_give_the_same_turns(predict, call):
    table = turns(speakers=("01", "=B")).drop("channel")
    table.write_csv("turns.csv", separator=";", decimal_comma=True)
    table.drop("file").with_columns(pl.col("start", "end") * 1000).cast(
        {"start": int, "end": int}
    ).rename({"start": "Start (ms)", "end": "End (ms)"}).write_csv("turns.txt", separator="\t")
    with open("turns.rttm", "w") as file:
        for _, start, _, speaker in reversed(table.rows()):
            print(f"SPEAKER waveform 1 {start} 1.5 <NA> <NA> {speaker} <NA> <NA>", file=file)
    expected = predict(call, "--segments=turns.csv", "--json", "--textgrid=turns.TextGrid")
    assert [(r["start"], r["end"], r["speaker"]) for r in expected] == table.drop("file").rows()
    for name in ("turns.txt", "turns.rttm", "turns.TextGrid"):
        assert predict(call, f"--segments={name}", "--json") == expected


def test_the_rows_of_a_call_serve_as_its_segments(predict, call):
    with open("rows.csv", "w") as file:
        file.write(found := predict(call, "--channels=each", "--csv"))
    assert predict(call, "--segments=rows.csv", "--channels=each", "--csv") == found


def test_a_turn_or_a_recording_without_the_other_has_a_row_that_says_so(predict, call, sound):
    write_clip(Workspace().root / "other.wav", sound)
    turns().with_columns(pl.col("start", "end") + 5).write_csv("turns.csv")
    *_, late, other = predict(call, "other.wav", "--segments=turns.csv", "--json", status=1)
    assert late["error"] == "no such stretch: the recording ends at 18.00 s"
    assert (late["speaker"], other["error"]) == ("Bo", "not in the segments")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (turns("other.wav"), "about `other.wav`, which is none of the recordings"),
        (turns().with_columns(pl.col("channel") + 1), "counts from 1"),
        (turns().with_columns(pl.col("start", "end") * 1000), "`start_ms` and `end_ms`"),
        (turns().drop("end"), "not clear what `start`"),
        (turns()["channel", "speaker"], "no times and no files"),
    ],
)
def test_segments_that_could_mean_other_audio_are_refused(model, call, table, message):
    table.write_csv("turns.csv")
    with pytest.raises(EmodscError, match=message):
        model.predict_files(call, segments="turns.csv")


@pytest.mark.parametrize(("container", "codec"), [("ipod", "aac"), ("mp3", "mp3")])
def test_standard_input_is_read_like_a_file(predict, call, sound, container, codec):
    with open("call.bin", "wb") as file:
        file.write(content := encoded(container, codec, samples=sound.sum(axis=1)))
    expected = [row | {"path": "-"} for row in predict("call.bin", "--json")]
    assert len(expected) == 6
    assert predict("-", "--json", input=content) == expected
    turns().drop("channel").write_csv("turns.csv")
    assert len(predict("-", "--segments=turns.csv", "--json", input=content)) == 6
    assert "the file is empty" in predict("-", input=b"", status=1)


def test_a_textgrid_has_a_tier_for_each_voice_and_keeps_overlapping_turns(predict, call):
    predict(call, "--channels=each", "--no-adapt", "--textgrid=grids")
    grid = openTextgrid("grids/call.TextGrid", False)
    assert grid.maxTimestamp == 18
    assert {tier.name: [each.label for each in tier.entries] for tier in grid.tiers} == {
        "channel 0 - emotion": EMOTIONS[::2],
        "channel 1 - emotion": EMOTIONS[1::2],
    }
    pl.DataFrame({"start": [1.0, 1.5], "end": [2, 5]}).write_csv("turns.csv")
    rows = predict(call, "--segments=turns.csv", "--textgrid=a.TextGrid", "--json", model="scales")
    ratings = [float(t.entries[0].label) for t in openTextgrid("a.TextGrid", False).tiers]
    assert ratings == pytest.approx([row["scales"]["arousal"] for row in rows], abs=1e-3)


def test_no_output_replaces_a_recording_or_somebodys_annotation(predict, call):
    predict(call, "--textgrid=.")
    for options, message in [
        (["--html", call], "such as call.html"),
        (["--textgrid", call], "ends in .TextGrid"),
        (["--textgrid=."], "call.TextGrid exists"),
        (["--textgrid=call.TextGrid", "--segments=call.TextGrid"], "would replace"),
    ]:
        with pytest.raises(EmodscError, match=message):
            predict(call, *options)


def test_the_page_plays_the_utterance_that_is_clicked(predict, call, tmp_path, page):
    turns(speakers=(MARKUP, "Bo")).write_csv("turns.csv")
    (tmp_path / "<i>broken.wav").touch()
    predict(call, "<i>broken.wav", "--segments=turns.csv", "--html=call.html", status=1)
    (tmp_path / call).unlink()
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.goto((tmp_path / "call.html").as_uri())
    assert page.locator("h3").all_inner_texts() == [f"{MARKUP}, channel 0", "Bo, channel 1"]
    assert page.locator("h2").all_inner_texts() == [call, "<i>broken.wav"]
    # It stops at once, so that the test can take its time.
    page.evaluate("audio = document.querySelector('audio'); audio.onplaying = audio.pause; 0")
    page.locator(".lane").nth(1).locator("button").nth(1).click()
    assert page.locator(".now button").inner_text() == "0:09.2"
    assert page.evaluate("audio.duration") == pytest.approx(18, abs=0.2)
    width = page.locator(".track").bounding_box()["width"]
    page.locator(".zoom input").fill("1")
    assert page.locator(".track").bounding_box()["width"] == pytest.approx(1.8 * width, abs=2)
    assert not faults
    predict("-", "--html=call.html", model="scales", input=encoded("mp3", "mp3"))
    page.reload()
    assert page.locator(".lane button").get_attribute("title").startswith("0:00.0 arousal ")


def test_a_stream_gives_a_files_rows_each_within_its_pause(model, call, sound):
    given = 0

    def chunks():
        nonlocal given
        reused = np.empty((320, 2), "float32")
        yield reused[:0]
        for given in range(320, len(sound) + 1, 320):
            reused[:] = sound[given - 320 : given]
            yield reused

    for channels in ("mix", "each"):
        rows = model.stream(chunks(), RATE, channels=channels, adapt=False)
        found = [(row, given / RATE - row.end) for row in rows]
        expected = model.predict_files(call, channels=channels, adapt=False)
        for (row, delay), other in zip(found, expected, strict=True):
            assert row.probabilities == pytest.approx(other.probabilities, abs=1e-4)
            assert (row.start, row.end, row.channel) == (other.start, other.end, other.channel)
            assert delay < 0.5


def test_a_stream_ends_its_last_utterance_and_takes_whole_numbers(model, sound):
    cut = (sound[: round(1.8 * RATE), 0] * 2**15).astype("int16")
    assert [(row.end, row.emotion) for row in model.stream(cut, RATE)] == [(1.8, MARKUP)]
    assert not list(model.stream([], RATE))


def test_a_stream_adapts_to_a_bounded_past_of_a_named_speaker(model, sound, voices, monkeypatch):
    monkeypatch.setattr("emodsc.inference.model._REMEMBERED", 3)
    rows = model.stream([sound], RATE, speaker="Ann")
    assert [row.adapted for row in rows] == [False] + [True] * 5
    assert voices == [[None], [0, 0]] + [[0, 0, 0]] * 4
    assert not any(row.adapted for row in model.stream([sound], RATE))


def test_an_encoder_takes_batches_in_threads_and_gives_the_same_rows(trained, call, monkeypatch):
    model = emodsc.load_model(trained.model("encoder"))
    alone, batches, compute = list(model.predict_files(call)), [], Embedding.compute_batch

    def recorded(self, signals, device):
        batches.append((threading.current_thread(), torch.get_num_threads(), len(signals)))
        return compute(self, signals, device)

    monkeypatch.setattr(Embedding, "compute_batch", recorded)
    monkeypatch.setenv("EMODSC_WORKERS", "2")
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    rows, after = list(model.predict_files([call] * 6)), torch.get_num_threads()
    torch.set_num_threads(before)
    for row, other in zip(rows, alone * 6, strict=True):
        assert row.probabilities == pytest.approx(other.probabilities, abs=1e-4)
        assert replace(row, probabilities=other.probabilities, confidence=other.confidence) == other
    assert after == 2
    assert batches[0][2] > 6
    assert {(on is threading.current_thread(), cores) for on, cores, _ in batches[1:]} == {
        (False, 1)
    }
