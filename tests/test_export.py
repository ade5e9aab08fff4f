"""Each export is opened by the library that it is for."""

import json

import numpy as np
import pytest
import soundfile
from builders import params_for, run_here, run_to_datasets, voice, write_clip

from emodsc import EmodscError
from emodsc.dataset.catalog import read_catalog
from emodsc.pipeline import export

FORMS = ["*/metadata.parquet", "lhotse/supervisions_*", "db.yaml"]
LABELS = ["no", "=1+1"]
PARAMS = {"corpora_options": {"calls": {"pattern": "{label}/{speaker} *"}}}
SOUND = np.round(voice(0, seconds=1)[4000:12_000] * 2**15) / 2**15


@pytest.fixture
def exported(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "run_in_pool", run_here)
    for seed in range(8):
        path = workspace.raw / f"calls/{LABELS[seed % 2]}/0{seed // 2} test é.wav"
        write_clip(path, np.pad(voice(seed) if seed else SOUND, 16_000))
    params = params_for(["calls"], {"labels": "own"}, **PARAMS)
    rows = run_to_datasets(workspace, params).rows
    export.export_dataset(workspace, params, "main", tmp_path / "out", 0, None)
    return tmp_path / "out", sorted(rows["split", "clip_id", "label", "speaker"].rows())


def test_the_audio_is_trimmed_and_otherwise_unchanged(exported):
    (path,) = exported[0].glob("*/calls_no_00*.flac")
    np.testing.assert_allclose(soundfile.read(path)[0], np.pad(SOUND, 800), atol=2**-15)


def test_hugging_face_datasets_loads_it(exported, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    folder, expected = exported
    loaded = datasets.load_dataset(str(folder), cache_dir=str(tmp_path / "hf"))
    rows = [(split, row) for split in loaded for row in loaded[split]]
    assert sorted((s, r["clip_id"], r["label"], r["speaker"]) for s, r in rows) == expected
    assert len(rows[0][1]["audio"]["array"]) / 16_000 == rows[0][1]["duration"]


def test_lhotse_validates_it(exported):
    import lhotse

    folder, expected = exported
    found = []
    for split in ("test", "train", "validation"):
        recordings, supervisions = (
            lhotse.load_manifest(folder / f"lhotse/{kind}_{split}.jsonl.gz")
            for kind in ("recordings", "supervisions")
        )
        lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
        found += [(split, each.id, each.emotion, each.speaker) for each in supervisions]
    assert found == expected


def test_audformat_loads_it(exported):
    import audformat

    folder, expected = exported
    database = audformat.Database.load(str(folder))
    tables = {split: database[split].get() for split in sorted(database.tables)}
    rows = [(split, row) for split, table in tables.items() for row in table.itertuples()]
    assert [(split, row.clip_id, row.emotion, row.speaker) for split, row in rows] == expected
    assert all((folder / file).is_file() for file in database.files)


def test_stretches_keep_their_origin_and_their_ratings(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    import audformat
    import datasets
    import lhotse

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(export, "run_in_pool", run_here)
    lines = ["file,start,end,channel,speaker,rater,emotion,arousal"]
    for call in range(3):
        sound = np.concatenate([voice(10 * call + turn) for turn in range(2)])
        write_clip(workspace.raw / f"calls/{call}.wav", np.stack([0 * sound, sound], 1))
        lines += [
            f"{call}.wav,{turn / 2},{turn / 2 + 0.5},1,s{call},{rater},{label},{value + turn}"
            for turn, label in enumerate(["anger", "fear"])
            for rater, value in [("ann", 1), ("zoë", 4)]
        ]
    (workspace.raw / "calls/labels.csv").write_text("\n".join(lines), "utf-8")
    params = params_for(
        ["calls"], corpora_options={"calls": {"table": "data/raw/calls/labels.csv"}}
    )
    (call,) = set(run_to_datasets(workspace, params).rows.filter(split="test")["recording"])
    export.export_dataset(workspace, params, "main", out := tmp_path / "out", 0, None)
    said = {"label": "fear", "valence": None, "dominance": None}
    expected = {
        **{"source_path": call, "source_start": 0.5, "source_end": 1, "source_channel": 1},
        "arousal": 3.5,
        "ratings": [{"rater": "ann", "arousal": 2, **said}, {"rater": "zoë", "arousal": 5, **said}],
    }
    row = audformat.Database.load(str(out))["test"].get().iloc[1]
    for found in (
        datasets.load_dataset(str(out), cache_dir=str(tmp_path / "hf"))["test"][1],
        lhotse.load_manifest(out / "lhotse/supervisions_test.jsonl.gz")[1].custom,
        {**row, "ratings": json.loads(row["ratings"])},
    ):
        assert {key: found[key] for key in expected} == expected
        assert "valence" not in found
    facts = ("label", "speaker", "split", "ratings", "arousal")
    before = said_of(workspace, params, facts)
    for table in FORMS:
        assert said_of(workspace, read_back(out, table), facts) == before


def read_back(folder, table, **dataset):
    options = {"back": {"folder": str(folder), "table": f"{folder}/{table}"}}
    return params_for(["back"], {"split": {"given": ["back"]}, **dataset}, corpora_options=options)


def said_of(workspace, params, facts):
    rows = run_to_datasets(workspace, params).rows["clip_id", "label", "split"]
    rows = rows.join(read_catalog(workspace.catalog), on="clip_id")
    rows = rows.with_columns(rows["speaker"].str.strip_prefix("back/"))
    return rows.sort("speaker", "label")[facts].rows()


def test_a_used_folder_and_a_stale_data_set_are_refused(exported, workspace, tmp_path):
    changed = params_for(["calls"], {"labels": "own", "split": {"test": 0.5}}, **PARAMS)
    with pytest.raises(EmodscError, match="in use"):
        export.export_dataset(workspace, changed, "main", exported[0], 0, None)
    with pytest.raises(EmodscError, match="out of date"):
        export.export_dataset(workspace, changed, "main", tmp_path / "new", 0, None)


@pytest.mark.parametrize("table", FORMS)
def test_each_form_comes_back_in_as_the_same_data_set(exported, workspace, table):
    folder, expected = exported
    rows = run_to_datasets(workspace, read_back(folder, table, labels="own")).rows
    assert sorted(rows["clip_id", "label", "speaker", "split"].rows()) == sorted(
        (f"back/{split}/{export._file_name(clip)}", label, f"back/{speaker}", split)
        for split, clip, label, speaker in expected
    )
