"""Tables of stretches, raters and scales."""

import numpy as np
import pandas as pd
import pytest
from builders import params_for, run_catalog, voice, write_clip

import emodsc
from emodsc import EmodscError
from emodsc.corpora.base import Rating
from emodsc.corpora.clips import list_clips

CLIPS = [
    (1.0, 2.88, 0, "03", "anger"),
    (3.75, 65.5, 1, "08", "sadness"),
    (2.5, 4.0, 0, "03", "fear"),
]


@pytest.fixture(autouse=True)
def call(workspace):
    sides = [np.concatenate([voice(seed + side) for seed in range(0, 24, 2)]) for side in (0, 1)]
    write_clip(workspace.raw / "calls/call.wav", np.stack(sides, 1))


def declared(workspace, text, **options):
    (workspace.root / "labels.csv").write_text(text, encoding="utf-8")
    return params_for(["calls"], corpora_options={"calls": {"table": "labels.csv", **options}})


def read(workspace, text, **options):
    corpus = declared(workspace, text, **options).corpus("calls")
    return [clip for _, clip in list_clips(workspace, corpus)]


def segments(times="start;end", write="{}".format, sides=(0, 1), length=False):
    rows = (
        f"call.wav;{write(a)};{write(round(b - a * length, 3))};{sides[side]};{who};{label}\n"
        for a, b, side, who, label in CLIPS
    )
    return f"file;{times};channel;speaker;emotion\n" + "".join(rows)


def clock(seconds):
    return f"00:{seconds // 60:02.0f}:{seconds % 60:06.3f}"


def ms(seconds):
    return round(seconds * 1000)


FORMS = {
    "seconds": segments(),
    "clock": segments("Start Time;End Time", clock, ("Left", "right")),
    "minutes": segments("from (mm:ss);to (mm:ss)", lambda s: clock(s)[4:], "LR"),
    "subtitles": segments("Begin Time - hh:mm:ss.ms;end", lambda s: clock(s).replace(".", ",")),
    "decimal commas": segments(write=lambda s: f"{s:g}".replace(".", ",")),
    "three decimals": segments(write=lambda s: f"{s:.3f}".replace(".", ",")),
    "pandas": segments(write=lambda s: f"0 days {clock(s)}", sides=("0.0", "1.0")),
    "milliseconds": segments("start_ms;End (msec)", ms),
    "units in cells": segments("tmin;tmax", lambda s: f"{ms(s)} ms"),
    "duration": segments("start;duration", length=True),
    "offset and duration": segments("offset;duration", length=True),
    "onset and offset": segments("onset_s;offset_s"),
}


@pytest.mark.parametrize("form", FORMS)
def test_times_as_written_give_the_same_clips(workspace, form):
    found = read(workspace, FORMS[form])
    assert [(c.start, c.end, c.channel, c.speaker[-2:], c.source_label) for c in found] == CLIPS


def test_settings_name_what_the_table_leaves_open(workspace):
    options = {"columns": {"start": "t0", "end": "t1"}, "time_unit": "ms"}
    assert read(workspace, segments("t0;t1", ms), **options) == read(workspace, segments())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (segments(write=ms), "row 2: .* clip of 1,880 s.*corpora.calls.time_unit"),
        (segments("start;end_ms", ms), "row 2: `start` has no unit"),
        (segments("start_ms;end_ms", lambda s: f"{ms(s):,}"), "row 2: .* may be 1 or 1000"),
        (segments().replace("65.5", "1,065"), "row 3: `end` is `1,065`, which may be"),
        (segments().replace("65.5", "00:01:05:12"), "row 3: `end` is `00:01:05:12`"),
        (segments().replace("2.88", "02.08.2024"), "row 2: `end` is `02.08.2024`"),
        (segments().replace("3.75", "-1"), "row 3: `start` is `-1`"),
        (segments().replace("65.5", ""), "row 3: one of its times is missing"),
        (segments().replace("65.5", "3"), "row 3: it ends at 3 s, before its start"),
        (segments(sides=(1, 2)), "row 3: no such channel: 2.*counts from 1"),
        (segments(sides=(0, "phone")), "row 3: `channel` is `phone`.*ignore_columns"),
        (segments("start_sample;end_sample"), "not clear what `start_sample` and `end_sample`"),
        (segments("start;note"), "not clear what `start`"),
        (segments("start;start"), "not clear what `start`"),
        (segments() + "call.wav;1;2,88;left;03;fear", "rows 2 and 5 .* of call.wav@1.0-2.88#0"),
        (
            'file,start,end,label,text\ncall.wav,1,2,fear,"No\ncall.wav,2,3,fear,go"',
            "row 2: a quote",
        ),
        ("file,label,arousal\ncall.wav,fear,3\ncall.wav,fear,high", "row 3: `arousal` is `high`"),
        ("file,rater,label\ncall.wav,a,fear\ncall.wav,A,anger", "rows 2 and 3 say different"),
        ("file,rater,label\ncall.wav,a,fear\ncall.wav,,fear", "row 3: no rater"),
        ("file,rater,label\ncall.wav,Bo,fear\ncall.wav,Bo.,fear", "raters `bo` and `bo.` may be"),
        ("file,rater1,label1\ncall.wav,Ann,fear", "not clear what `label1`"),
        ("file,label\ncall.wav,3.5", "row 2: `3.5` is one of 1 numbers"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_doubt_stops_the_run_with_its_row(workspace, text, message):
    with pytest.raises(EmodscError, match=message):
        read(workspace, text)


def test_no_row_vanishes_and_each_that_is_amiss_is_named(workspace):
    rows = ("0,2", "1,3", "3,5", "2,4", "5,50", "40,42", "3,3", "0,2880")
    text = "file,start,end,label\n" + "".join(f"call.wav,{each},fear\n" for each in rows)
    catalog = run_catalog(workspace, declared(workspace, text + "x.wav,0,1,fear\nx.wav,1,2,fear"))
    said = {clip: a or b for clip, a, b in catalog["clip_id", "excluded", "note"].rows()}
    assert len(said) == 10
    assert said["calls/call.wav@0.0-2.0"] is said["calls/call.wav@1.0-3.0"] is None
    for clip, kind, row in [
        ("call.wav@5.0-50.0", "truncated", 6),
        ("call.wav@40.0-42.0", "no such stretch", 7),
        ("call.wav@3.0-3.0", "no such stretch", 8),
        ("call.wav@0.0-2880.0", "too long", 9),
        ("x.wav@1.0-2.0", "no such file", 11),
    ]:
        assert said[f"calls/{clip}"].startswith(kind)
        assert said[f"calls/{clip}"].endswith(f"labels.csv, row {row}")


LONG = """file;start;end;speaker;annotator;emotion;arousal
call.wav;1;2;03;Rater2;Angry;4,5
call.wav;2;3;03;rater2;n/a;
call.wav;1;2;;rater1;fear;
call.wav;2;3;03;rater1;sad;2
call.wav;2;3;03;rater1;sad;2
call.wav;3;4;03;rater1;;
"""
WIDE = """file,start,end,speaker,{},{},{},{}
call.wav,1,2,03,fear,anger,NA,4.5
call.wav,2,3,03,sadness,,2,
call.wav,3,4,03,,,,
"""


def test_a_row_or_a_column_for_each_rater_gives_the_same_ratings(workspace):
    clips = read(workspace, LONG)
    assert [(clip.ratings, clip.source_label, clip.excluded) for clip in clips] == [
        ((Rating("rater1", "fear"), Rating("rater2", "anger", 4.5)), None, None),
        ((Rating("rater1", "sadness", 2),), None, None),
        ((), None, "no label"),
    ]
    headings = ("Rater 1", "rater2_emotion", "arousal_rater1", "Rater 2 (arousal)")
    assert read(workspace, WIDE.format(*headings)) == clips
    named = read(workspace, WIDE.format("Ann", "Bo", "ann_A", "bo_A"), raters=["Ann", "Bo"])
    assert named[0].ratings == (Rating("ann", "fear"), Rating("bo", "anger", 4.5))


def test_votes_are_renamed_like_labels_and_stand_beside_the_label(workspace):
    text = "file,label,rater1,rater2\ncall.wav,cross,Cross,unsure"
    (clip,) = read(workspace, text, labels={"cross": "anger", "unsure": None})
    assert (clip.source_label, clip.ratings) == ("anger", (Rating("rater1", "anger"),))


def test_scales_need_no_label_and_words_are_no_scale(workspace):
    (clip,) = read(workspace, "file;Arousal;valence\ncall.wav;0;-0,25")
    assert (clip.ratings, clip.excluded) == ((Rating(arousal=0, valence=-0.25),), None)
    (clip,) = read(workspace, "file,label\ncall.wav,3.5", columns={"valence": "label"})
    assert (clip.ratings, clip.source_label) == ((Rating(valence=3.5),), None)
    assert read(workspace, "file,label,valence\ncall.wav,fear,negative")[0].ratings == ()


def test_utf8_among_numbers_is_not_taken_for_windows_text(workspace):
    rows = ["file,start,end,speaker,rater,emotion,arousal,valence"]
    rows += [f"call.wav,{n}.0,{n}.88,03,ann,anger,4.5,-0.25" for n in range(4)]
    clips = read(workspace, "\n".join([*rows, "call.wav,5.75,6.79,08,bo,sadness,2,\u22121\n"]))
    assert clips[-1].ratings[0].valence == -1


def test_numbers_become_classes_only_with_a_word(workspace, caplog):
    rows = ["file,start,end,label", *(f"call.wav,{n},{n + 1},{n}" for n in range(40))]
    with pytest.raises(EmodscError, match="one of 40 numbers"):
        read(workspace, "\n".join(rows))
    read(workspace, "\n".join(rows[:3]), labels={0: "anger", 1: "fear"})
    assert not caplog.text
    assert [clip.source_label for clip in read(workspace, "\n".join(rows[:3]))] == ["0", "1"]
    assert "The labels 0, 1 are numbers" in caplog.text


def test_cross_validate_takes_stretches_from_a_data_frame(tmp_path):
    rows = []
    for call in range(2):
        sides = [[voice(10 * call + 5 * side + n) for n in range(4)] for side in (0, 1)]
        write_clip(path := tmp_path / f"{call}.wav", np.stack([*map(np.concatenate, sides)], 1))
        for side, n in np.ndindex(2, 4):
            times = [pd.Timedelta(seconds=each / 2) for each in (n, n + 1)]
            rows.append((path, *times, ("left", "right")[side], f"{call}{side}", "ab"[n % 2]))
    table = pd.DataFrame(rows, columns=["file", "start", "end", "channel", "speaker", "label"])
    quiet = {"features": "spectral162", "progress": False}
    found = emodsc.cross_validate(table, **quiet).predictions
    assert found[["start", "end", "channel"]].values.tolist() == [
        [n / 2, n / 2 + 0.5, side] for _, side, n in np.ndindex(2, 2, 4)
    ]
    assert found.confidence.nunique() == 16
    with pytest.raises(EmodscError, match=r"\['rater'\] would change"):
        emodsc.cross_validate(table.assign(rater="Ann"), **quiet)
