"""Likely wrong labels, and the table that corrects them."""

import csv

import numpy as np
import polars as pl
import pytest
from builders import dataset_of, fake_catalog, params_for, run_to_datasets, run_to_results

from emodsc import EmodscError, cross_validate, parse_clip
from emodsc.corpora.voices import generate
from emodsc.evaluation.suspects import rank_suspects
from emodsc.pipeline.sources import source_of
from emodsc.pipeline.suspects import write_suspects

CLIP = "emodb/01_anger_0"


def test_the_least_likely_label_over_the_seeds_comes_first():
    rows = [
        ("sure", "a", "test", [0.8, 0.1, 0.1]),
        ("sure", "a", "validation", [0.0, 1.0, 0.0]),
        ("wrong", "b", "test", [0.0, 0.3, 0.7]),
        ("wrong", "b", "test", [0.5, 0.1, 0.4]),
        ("unsure", "c", "validation", [0.2, 0.3, 0.5]),
    ]
    ids, labels, splits, chances = zip(*rows, strict=True)
    table = {"clip_id": ids, "label": labels, "split": splits, "probabilities": np.array(chances)}
    assert rank_suspects(["a", "b", "c"], pl.DataFrame(table)).rows() == [
        ("wrong", "b", "c", pytest.approx(0.8)),
        ("unsure", "c", "b", pytest.approx(0.5)),
        ("sure", "a", "b", pytest.approx(0.2)),
    ]


def corrected(workspace, text, **settings):
    (workspace.root / "right.csv").write_text(text)
    catalog = fake_catalog({"emodb": 4})
    return dataset_of(catalog, workspace, corrections="right.csv", balance="none", **settings)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        (f"clip_id,label,correction\n{CLIP},anger,fear\nemodb/01_fear_0,fear,\ngone,fear,", "fear"),
        (f"Clip ID;Label\n{CLIP}; Sad ", "sadness"),
        (f"clip_id,correction\n{CLIP},DROP", None),
    ],
)
def test_a_correction_changes_its_clip_alone_and_is_counted(workspace, text, label):
    dataset = corrected(workspace, text)
    before = dict(fake_catalog({"emodb": 4})["clip_id", "emotion"].rows())
    after = dict(dataset.folds.clips["clip_id", "label"].rows())
    assert {clip: after.get(clip) for clip in before} == before | {CLIP: label}
    assert f"of {int(bool(label))} clips, and leaves out {int(not label)}." in dataset.notes[0]


def test_every_faulty_correction_is_named_with_its_row(workspace):
    rows = [f"{CLIP},,feer", "emodb/gone,,fear", f"{CLIP},fear,", f"{CLIP},,fear", f"{CLIP},,drop"]
    faults = "(?s)row 2: `feer`.*`fear`.*row 3: no clip.*row 4: `label` is.*row 6: an earlier"
    with pytest.raises(EmodscError, match=faults):
        corrected(workspace, "\n".join(["clip_id,label,correction", *rows]))


def test_the_table_goes_out_and_comes_back(workspace):
    def params(**more):
        labels = {"anger": "=1+1", "sadness": "-1"}
        dataset = {"labels": labels, "split": {"test": 0.25, "validation": 0.25}, **more}
        return params_for(dataset=dataset, experiment={"model": "probe", "features": "spectral162"})

    def written(name, params):
        said = write_suspects(workspace, params, "one", workspace.root / name)
        with (workspace.root / name).open(encoding="utf-8-sig") as file:
            return said, list(csv.DictReader(file))

    def save(rows):
        pl.DataFrame(rows).write_csv(workspace.root / "first.csv", separator=";")

    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    run_to_results(workspace, params())
    said, rows = written("first.csv", params())
    assert "with 4 clips" in said
    assert "4 more have no held-out prediction" in said
    assert [row["note"] for row in rows] == [""] * 4 + ["no held-out prediction"] * 4
    assert {row["label"] for row in rows} == {"'=1+1", "'-1"}
    assert all((workspace.root / row["path"]).exists() for row in rows)
    with pytest.raises(EmodscError, match="may hold corrections"):
        written("first.csv", params())

    fed = params(corrections="first.csv")
    unedited = source_of(workspace, fed, "dataset")
    rows[0]["correction"], rows[-1]["correction"] = rows[0]["suggestion"], "drop"
    save(rows)
    assert source_of(workspace, fed, "dataset") != unedited
    labels = dict(run_to_datasets(workspace, fed).folds.clips["clip_id", "label"].rows())
    assert labels[rows[0]["clip_id"]] == rows[0]["suggestion"][1:]
    assert rows[-1]["clip_id"] not in labels
    with pytest.raises(EmodscError, match="labels have changed"):
        written("second.csv", fed)

    run_to_results(workspace, fed)
    save(written("second.csv", fed)[1])
    assert dict(run_to_datasets(workspace, fed).folds.clips["clip_id", "label"].rows()) == labels


def test_cross_validation_puts_a_swapped_label_first(tmp_path):
    generate(tmp_path / "voices", speakers=4, takes=2)
    clips = [(str(p), parse_clip("synthetic", p.name)) for p in sorted(tmp_path.rglob("*.wav"))]
    numbers = {"anger": 1, "sadness": 2}
    rows = [[path, c.speaker, numbers[c.emotion]] for path, c in clips if c.emotion in numbers]
    right, rows[5][2] = rows[5][2], 3 - rows[5][2]
    table = pl.DataFrame(rows, ["path", "speaker", "label"], orient="row")
    suspects = cross_validate(table, features="spectral162", progress=False).suspects
    assert suspects["row", "path", "suggestion"].row(0) == (5, rows[5][0], right)
