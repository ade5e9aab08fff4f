"""Labels as other tools write them. Each file is made by its own tool, where that is a library."""

import json
import shutil
from datetime import time

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from builders import params_for, run_catalog, voice, write_clip
from praatio import textgrid
from pympi.Elan import Eaf

from emodsc import EmodscError
from emodsc.corpora import table_formats
from emodsc.corpora.base import Rating
from emodsc.corpora.clips import list_clips
from emodsc.pipeline.sources import source_of

HEADER = ("file", "start", "end", "speaker", "emotion")
CLIPS = [(0.25, 0.88, "03", "anger"), (1.0, 1.5, "08", "sadness"), (1.75, 2.0, "03", "fear")]
ROWS = [("call.wav", *clip) for clip in CLIPS]


@pytest.fixture
def folder(workspace):
    sides = [np.concatenate([voice(seed + side) for seed in range(0, 10, 2)]) for side in (0, 1)]
    write_clip(workspace.raw / "calls/call.wav", np.stack(sides, 1))
    return workspace.raw / "calls"


def declared(**options):
    return params_for(["calls"], corpora_options={"calls": options})


def read(workspace, **options):
    return [clip for _, clip in list_clips(workspace, declared(**options).corpus("calls"))]


def facts(workspace, **options):
    clips = read(workspace, **options)
    return sorted((c.start, c.end, (c.speaker or "")[-2:], c.source_label) for c in clips)


def write_lines(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in records))


def test_a_workbook_is_read_with_its_times_and_all_its_sheets(workspace, folder):
    with xlsxwriter.Workbook(workspace.root / "labels.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Labelled in May")
        clock = book.add_format({"num_format": "mm:ss.00"})
        for name, rows in (("Train", ROWS[:2]), ("Test", ROWS[2:])):
            sheet = book.add_worksheet(name)
            sheet.write_row(2, 1, HEADER)
            for number, row in enumerate(rows, 3):
                sheet.write_row(number, 1, row)
                sheet.write(number, 2, time(0, 0, int(row[1]), int(row[1] % 1 * 1e6)), clock)
    assert facts(workspace, table="labels.xlsx") == CLIPS
    clips = read(workspace, table="labels.xlsx")
    assert [clip.given_split for clip in clips] == ["train", "train", "test"]
    assert clips[2].place == "labels.xlsx[Test], row 4"


def test_json_lines_a_json_list_and_parquet_durations_are_read(workspace, folder):
    table = pl.DataFrame(ROWS, HEADER, orient="row")
    table.write_ndjson(workspace.root / "a.jsonl")
    table.write_json(workspace.root / "a.json")
    times = (pl.col("start", "end") * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    table.with_columns(times).write_parquet(workspace.root / "a.parquet")
    for name in ("a.jsonl", "a.json", "a.parquet"):
        assert facts(workspace, table=name) == CLIPS


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.jsonl", "a.jsonl.gz", "db.yaml"])
def test_a_broken_file_is_named(workspace, folder, name):
    (workspace.root / name).write_text('{"path": "call.wav"}\n{"path": ')
    with pytest.raises(EmodscError, match=f"{name}(, line 2: not JSON| is not a)"):
        read(workspace, table=name)


def test_the_limit_is_on_what_a_file_unpacks_to(workspace, folder, monkeypatch):
    table = pl.DataFrame(ROWS * 5000, HEADER, orient="row")
    table.write_parquet(workspace.root / "a.parquet")
    table.write_ndjson(workspace.root / "a.jsonl.gz", compression="gzip")
    with xlsxwriter.Workbook(workspace.root / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["call.wav"] * 5000)
    monkeypatch.setattr(table_formats, "MAX_TABLE_BYTES", 10**5)
    for name in ("a.parquet", "a.jsonl.gz", "a.xlsx"):
        assert (workspace.root / name).stat().st_size < 10**5
        with pytest.raises(EmodscError, match="over the limit"):
            read(workspace, table=name)


def test_emobox_folds_are_read_and_their_shared_speakers_named(workspace, caplog):
    for split, names in {"train": ["03a01Wa", "08a01Ta"], "test": ["03a02Ta"]}.items():
        for name in names:
            write_clip(workspace.raw / f"calls/{name}.wav", voice(0))
        fixed = {"dataset": "emodb", "length": 0.5, "emo": "anger", "channel": 1}
        records = [{"wav": f"downloads/emodb/wav/{name}.wav", **fixed} for name in names]
        write_lines(workspace.root / f"fold_1/emodb_{split}_fold_1.jsonl", records)
    clips = read(workspace, table="fold_1/*.jsonl")
    assert sorted((clip.speaker, clip.given_split, clip.channel) for clip in clips) == [
        ("calls/03", "test", None),
        ("calls/03", "train", None),
        ("calls/08", "train", None),
    ]
    assert "1 of 2 speakers are in more than one of its splits (03)" in caplog.text
    before = source_of(workspace, declared(table="fold_1/*.jsonl"), "catalog", "")
    write_lines(workspace.root / "fold_1/emodb_test_fold_1.jsonl", records * 2)
    assert source_of(workspace, declared(table="fold_1/*.jsonl"), "catalog", "") != before


@pytest.mark.parametrize("form", ["path", "bytes", "bytes without names"])
def test_hugging_faces_parquet_gives_its_audio_and_class_names(workspace, tmp_path, form):
    import datasets

    home = workspace.raw / "calls"
    kinds = {"audio": datasets.Audio(), "label": datasets.ClassLabel(names=["sad", "angry"])}
    for seed, split in ((0, "train"), (3, "test")):
        files = [(home if form == "path" else tmp_path) / f"{seed + n}.wav" for n in range(3)]
        for number, file in enumerate(files, seed):
            write_clip(file, voice(number))
        audio = [
            {
                "path": None if "without" in form else f"/home/x/{file.name}",
                "bytes": None if form == "path" else file.read_bytes(),
            }
            for file in files
        ]
        table = pl.DataFrame({"audio": audio, "label": [1, 0, -1]}).to_arrow()
        table = table.cast(datasets.Features(kinds).arrow_schema)
        home.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, home / f"{split}-00000.parquet")
    catalog = run_catalog(workspace, declared(table="data/raw/calls/*.parquet"))
    found = catalog.sort("given_split", "clip_id")["source_label", "given_split", "excluded"].rows()
    said = [("anger", None), ("sadness", None), (None, "no label")]
    assert found == [(label, split, why) for split in ("test", "train") for label, why in said]
    assert catalog["audio_hash"].drop_nulls().n_unique() == 4


def test_lhotses_supervisions_and_cuts_give_their_stretches(workspace, folder):
    import lhotse

    recordings = lhotse.RecordingSet([lhotse.Recording.from_file(folder / "call.wav")])
    supervisions = lhotse.SupervisionSet.from_segments(
        lhotse.SupervisionSegment(f"{a}", "call", a, b - a, 1, speaker=who, custom={"emotion": e})
        for a, b, who, e in CLIPS
    )
    recordings.to_file(workspace.root / "recordings.jsonl.gz")
    supervisions.to_file(workspace.root / "supervisions.jsonl.gz")
    cuts = lhotse.CutSet.from_manifests(recordings, supervisions).trim_to_supervisions()
    cuts.to_file(workspace.root / "cuts.jsonl")
    for name in ("supervisions.jsonl.gz", "cuts.jsonl"):
        assert facts(workspace, table=name) == CLIPS
        assert {clip.channel for clip in read(workspace, table=name)} == {1}


@pytest.mark.parametrize("storage", ["parquet", "csv"])
def test_an_audformat_database_gives_segments_speakers_and_raters(workspace, folder, storage):
    import audformat

    db = audformat.Database("calls")
    db.schemes["emotion"], db.schemes["speaker"] = audformat.Scheme(), audformat.Scheme()
    db.raters["ann"], db.splits["dev"] = audformat.Rater(), audformat.Split("dev")
    db["files"] = audformat.Table(audformat.filewise_index(["call.wav"]))
    db["files"]["speaker"] = audformat.Column(scheme_id="speaker")
    db["files"]["speaker"].set(["03"])
    index = audformat.segmented_index(["call.wav"] * 2, ["0.25s", "1s"], ["0.88s", None])
    db["votes"] = audformat.Table(index, split_id="dev")
    db["votes"]["first"] = audformat.Column(scheme_id="emotion", rater_id="ann")
    db["votes"]["first"].set(["anger", "fear"])
    db.save(str(folder), storage_format=storage)
    clips = read(workspace, table="data/raw/calls/db.yaml")
    assert [(c.start, c.end, c.speaker, c.given_split, c.ratings) for c in clips] == [
        (0.25, 0.88, "calls/03", "validation", (Rating("ann", "anger"),)),
        (1.0, None, "calls/03", "validation", (Rating("ann", "fear"),)),
    ]


def write_textgrid(folder, **tiers):
    grid = textgrid.Textgrid()
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, 2.5))
    grid.save(str(folder / "call.TextGrid"), "long_textgrid", True)


def labels(speaker=""):
    return [(a, b, label) for a, b, who, label in CLIPS if speaker in who]


TURNS = [(0.2, 0.9, "03"), (0.9, 1.8, "08"), (1.8, 2.1, "03")]


def test_textgrid_tiers_give_labels_speakers_and_scales(workspace, folder):
    words = [(0.3, 0.4, "no")]
    write_textgrid(folder, words=words, Emotion=labels(), speaker=TURNS, arousal=[(1, 1.5, "2,5")])
    assert facts(workspace, annotations="textgrid") == CLIPS
    assert read(workspace, annotations="textgrid")[1].ratings == (Rating(arousal=2.5),)
    write_textgrid(folder, **{"03 - emotion": labels("03"), "emotion@08": labels("08")})
    assert facts(workspace, annotations="textgrid") == CLIPS
    write_textgrid(folder, **{"03": labels("03"), "08": labels("08")})
    with pytest.raises(EmodscError, match="has the tiers `03`, `08`"):
        read(workspace, annotations="textgrid")
    assert facts(workspace, annotations="textgrid", speaker_tiers=["03", "08"]) == CLIPS


def test_elan_gives_participants_and_times_in_the_recording(workspace, folder):
    document = Eaf()
    document.add_linked_file("call.wav", mimetype="audio/x-wav", time_origin=100)
    document.add_linguistic_type("child", "Symbolic_Association", timealignable=False)
    for who in ("03", "08"):
        document.add_tier(f"words@{who}", part=who)
        document.add_tier(f"mood@{who}", "child", f"words@{who}", part=who)
        for start, end, label in labels(who):
            first, last = round(start * 1000) - 100, round(end * 1000) - 100
            document.add_annotation(f"words@{who}", first, last, "Well")
            document.add_ref_annotation(f"mood@{who}", f"words@{who}", first + 1, label)
    document.to_file(folder / "call.eaf")
    assert facts(workspace, annotations="elan", columns={"label": "mood"}) == CLIPS


def write_rttm(folder, turns, channels=(1, 1, 1)):
    lines = (
        f"SPEAKER call {channel} {a} {b - a:.3f} <NA> <NA> {name} <NA> <NA>\n"
        for (a, b, name), channel in zip(turns, channels, strict=True)
    )
    (folder / "call.rttm").write_text("".join(lines))


def test_audacity_and_rttm_give_the_same_labels_and_together_the_speakers(workspace, folder):
    lines = (f"{a:f}\t{b:f}\t{label}\r\n\\\t100\t900\r\n" for a, b, label in labels())
    (folder / "call.txt").write_text("".join(lines).replace(".", ","))
    (folder / "README.txt").write_text("Calls of May")
    write_rttm(folder, labels())
    unnamed = [(a, b, "", label) for a, b, label in labels()]
    assert facts(workspace, annotations="audacity") == unnamed
    assert read(workspace, annotations="rttm") == read(workspace, annotations="audacity")
    write_rttm(folder, labels(), (1, 2, 1))
    assert [clip.channel for clip in read(workspace, annotations="rttm")] == [0, 1, 0]
    write_rttm(folder, TURNS)
    assert facts(workspace, annotations=["audacity", "rttm"]) == CLIPS


def test_a_pattern_gives_the_speakers_and_a_bare_recording_is_named(workspace, folder):
    shutil.copy(folder / "call.wav", folder / "07_a.wav")
    (folder / "07_a.txt").write_text("0\t1\tsad\n")
    clips = read(workspace, annotations="audacity", pattern="{speaker}_*")
    assert [(c.speaker, c.excluded) for c in clips] == [("calls/07", None), (None, "not annotated")]
    (folder / "call.txt").write_text("0\t1\tsad\nHello there")
    with pytest.raises(EmodscError, match="call.txt, line 2: two times"):
        read(workspace, annotations="audacity")
