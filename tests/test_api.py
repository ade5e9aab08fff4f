"""The scikit-learn classes and `cross_validate`, beside the pipeline and scikit-learn itself."""

import base64
import io
import json
import pickle
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import soundfile
from builders import params_for, run_to_results, voice, write_clip
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tiny_encoders import save_encoder

import emodsc
from emodsc import EmodscError, EmotionClassifier, FeatureExtractor
from emodsc.api import clips as api_clips
from emodsc.audio import clips as audio_clips
from emodsc.core.workers import run_in_kept_pool
from emodsc.corpora.voices import generate
from emodsc.features.embedding import Embedding
from emodsc.inference.onnx import export_onnx

ROOT = Path(__file__).parents[1]
QUIET = {"features": "spectral162", "progress": False}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voices")
    generate(folder, speakers=4, takes=2)
    found = [(path, emodsc.parse_clip("synthetic", path.name)) for path in folder.rglob("*.wav")]
    rows = [(str(path), clip.emotion, clip.speaker.split("/")[1]) for path, clip in found]
    whole = pd.DataFrame(sorted(rows), columns=["path", "emotion", "speaker"])
    return whole[whole.emotion.isin(["anger", "neutral", "sadness"])].reset_index(drop=True)


def test_the_manual_runs_as_written(table, tmp_path, monkeypatch, capsys):
    save_encoder(tmp_path / "encoder")
    create = Embedding.pinned
    tiny = {"encoder": str(tmp_path / "encoder")}
    monkeypatch.setattr(Embedding, "pinned", lambda e, *a: create(e.model_copy(update=tiny), *a))
    monkeypatch.chdir(tmp_path)
    table.to_csv("clips.csv", index=False)
    first, second = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/notebooks.md").read_text(), re.S
    )
    assert len(first.splitlines()) <= 10
    exec(first + second, names := {})
    assert "['anger', 'neutral', 'sadness']" in capsys.readouterr().out
    assert list(pd.read_csv("predictions.csv").path) == list(table.path)
    assert names["search"].best_params_["svc__C"] in (1, 10)


@pytest.mark.parametrize(
    "experiment",
    [
        {"model": "probe", "augment": ["noise"]},
        {"model": "cnn1d", "train": {"epochs": 2}},
        {"model": "sklearn.linear_model:LogisticRegression"},
    ],
)
def test_the_api_and_the_pipeline_predict_alike(table, workspace, experiment):
    (workspace.raw / "mine").symlink_to(Path(table.path[0]).parent)
    table.to_csv(workspace.root / "mine.csv", index=False)
    split = {"test_speakers": [["f1", "m1"], ["f2", "m2"]], "validation_speakers": [["f2"], ["m1"]]}
    experiment = experiment | {"features": ["spectral162"]}
    own, dataset = {"mine": {"table": "mine.csv"}}, {"split": split, "balance": "weights"}
    run_to_results(workspace, params_for(["mine"], dataset, experiment, own))
    theirs = pl.read_parquet(workspace.root / "reports/one/predictions.parquet")
    theirs = theirs.filter(split="test").sort("clip_id")
    ours = emodsc.cross_validate(table, split=split, progress=False, **experiment).predictions
    assert list(ours.predicted) == theirs["predicted"].to_list()
    chances = ours[["anger", "neutral", "sadness"]]
    np.testing.assert_allclose(chances, theirs["probabilities"].to_numpy(), atol=1e-5)


def test_scikit_learns_tools_work_and_compute_each_feature_once(table, monkeypatch):
    model = EmotionClassifier(**QUIET)
    first = clone(model).fit(table.path, table.emotion).predict_proba(table.path)

    def no_work(work, jobs, names):
        # The extractor looks at each file once more, since it asks for no speech.
        assert not jobs or names[0].startswith("reading files")
        return map(work, jobs)

    monkeypatch.setattr(api_clips, "run_in_kept_pool", no_work)
    data = {"X": table[["path"]], "y": table.emotion, "groups": table.speaker}
    assert cross_val_score(model, **data, cv=GroupKFold(2), error_score="raise").mean() > 0.6
    grid = {"model": ["svm", LogisticRegression()]}
    search = GridSearchCV(model, grid, cv=GroupKFold(2), error_score="raise").fit(**data)
    assert search.score(data["X"], data["y"]) > 0.9
    steps = make_pipeline(FeatureExtractor(**QUIET), StandardScaler(), LogisticRegression())
    assert steps.fit(list(table.path), table.emotion).score(pl.Series(table.path), data["y"]) > 0.9
    again = pickle.loads(pickle.dumps(model.fit(table.path, table.emotion)))
    np.testing.assert_array_equal(again.predict_proba(table.path), first)


def test_stretches_at_a_higher_rate_are_decoded_in_one_pass(table, tmp_path, monkeypatch):
    model = EmotionClassifier(**QUIET).fit(table.path, table.emotion)
    samples = np.concatenate([voice(seed, 0.5, 32_000) for seed in range(3)])
    path = str(write_clip(tmp_path / "call.flac", samples, 32_000))
    clips = [emodsc.Clip(path, start, start + 0.5) for start in (1, 0, 0.5, 1)]
    alone = np.vstack([model.predict_proba([clip]) for clip in clips])
    opened, decoding = [], audio_clips.decoding
    monkeypatch.setattr(audio_clips, "decoding", lambda at: opened.append(at) or decoding(at))
    np.testing.assert_allclose(model.predict_proba(clips), alone, atol=1e-5)
    assert opened == [path]


def test_arrays_and_paths_give_the_same_rows(table):
    paths = table.path[:3]
    pairs = [soundfile.read(path, dtype="float32") for path in paths]
    expected = np.stack([emodsc.extract(path, "spectral162", trim=True) for path in paths])
    hub_style = [{"array": samples, "sampling_rate": rate} for samples, rate in pairs]
    extractor = FeatureExtractor(**QUIET, sample_rate=pairs[0][1])
    for given in (paths, pairs, hub_style, [samples for samples, _ in pairs]):
        np.testing.assert_allclose(extractor.transform(given), expected, rtol=1e-5)
    padded = np.pad(pairs[0][0], 16_000)
    plain, cut = (emodsc.extract(padded, 16_000, "mel", trim=each) for each in (False, True))
    assert cut.shape[1] < plain.shape[1] / 2


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"model": "probe"}, [10, 2, 7]),
        ({"model": "cnn1d", "train": {"epochs": 1}}, ["Très fâché", "OK", "sad"]),
        ({"model": {"model": "sklearn.ensemble:RandomForestClassifier", "n_estimators": 5}}, "abc"),
    ],
)
def test_a_saved_model_keeps_its_labels_and_answers(table, tmp_path, settings, names):
    labels = table.emotion.map(dict(zip(sorted(set(table.emotion)), names, strict=True)))
    model = EmotionClassifier(**settings, **QUIET).fit(table.path, labels, table.speaker)
    for _ in range(2):
        model.save(tmp_path / "model")
    loaded = emodsc.load_model(tmp_path / "model")
    assert loaded.classes == list(model.classes_) == sorted(names)
    answers = list(loaded.predict_files(table.path[:4]))
    assert [each.emotion for each in answers] == list(model.predict(table.path[:4]))
    chances = [list(each.probabilities.values()) for each in answers]
    np.testing.assert_allclose(chances, model.predict_proba(table.path[:4]), atol=1e-5)
    (tmp_path / "model/notes.txt").write_text("mine")
    with pytest.raises(EmodscError, match="holds other files"):
        model.save(tmp_path / "model")


def test_a_scikit_learn_model_has_no_onnx_form(table, tmp_path):
    model = EmotionClassifier(LogisticRegression(), **QUIET).fit(table.path, table.emotion)
    model.save(tmp_path / "model")
    with pytest.raises(EmodscError, match="ONNX"):
        export_onnx(tmp_path / "model", tmp_path / "out")


def test_the_result_has_scores_named_columns_and_every_row(table, tmp_path):
    given = table.assign(emotion=table.emotion.replace({"anger": "<b>Cross"}))
    given.loc[0, "emotion"] = "sadness"
    hush = write_clip(tmp_path / "hush.wav", np.zeros(8000))
    extra = [
        (str(hush), "neutral", "x"),
        (str(tmp_path / "gone.wav"), "neutral", "x"),
        given.loc[5],
    ]
    given = pl.DataFrame([*given.values.tolist(), *map(list, extra)], list(given), orient="row")
    result = emodsc.cross_validate(given, folds="each", **QUIET)
    rows = result.predictions
    assert sorted([*rows["row"], *result.excluded["row"]]) == list(range(given.height))
    assert result.excluded.height == 3
    assert "row 5" in result.excluded["reason"][-1]
    assert rows.select("speaker", "fold").n_unique() == rows["fold"].n_unique() == 4
    np.testing.assert_allclose(rows["<b>Cross", "neutral", "sadness"].sum_horizontal(), 1, 1e-5)
    scores = result.scores
    assert scores["uar"] == pytest.approx(balanced_accuracy_score(rows["label"], rows["predicted"]))
    assert scores["uar_low"] <= scores["uar"] <= scores["uar_high"]
    page = result._repr_html_()
    assert "&lt;b&gt;Cross" in page
    assert "<b>Cross" not in page
    assert table.path[0] in page
    sounds = [base64.b64decode(each) for each in re.findall('base64,([^"]+)', page)]
    assert len(soundfile.read(table.path[0])[0]) in [
        soundfile.info(io.BytesIO(s)).frames for s in sounds
    ]
    json.dumps(scores)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.drop(columns="speaker"), {}, "no speakers to keep apart"),
        (lambda t: t.rename(columns={"emotion": "mood"}), {}, "no column of labels"),
        (lambda t: t.assign(emotion=[None, *t.emotion[1:]]), {}, "Row 0 has .* for its label"),
        (lambda t: t.assign(emotion=["Anger", *t.emotion[1:]]), {}, "may be one"),
        (lambda t: t.assign(path=t.path + "x"), {}, "24 of 24 clips cannot be used"),
        (lambda t: t.assign(emotion=t.index / 8), {}, "Row 1 has 0.125 .* looks like a scale"),
        (lambda t: t, {"model": "prob"}, "Did you mean `probe`"),
        (lambda t: t, {"folds": 9}, "^table: "),
    ],
)
def test_a_bad_table_or_setting_is_named(table, change, options, message):
    with pytest.raises(EmodscError, match=message):
        emodsc.cross_validate(change(table), **QUIET, **options)


def test_bad_clips_are_named(table):
    model = EmotionClassifier(**QUIET)
    with pytest.raises(EmodscError, match=r"gone\.wav"):
        model.fit([*table.path, "gone.wav"], [*table.emotion, "anger"])
    with pytest.raises(EmodscError, match="has no rate"):
        model.fit([voice(0), voice(1)], "ab")
    with pytest.raises(EmodscError, match="24 clips and 23 labels"):
        model.fit(table.path, table.emotion[1:])


def test_the_package_lists_its_names_and_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert emodsc.__version__ == project["version"]
    assert {"EmotionClassifier", "load_model", "__version__"} <= set(dir(emodsc))
    assert all(getattr(emodsc, name) for name in dir(emodsc))


def test_a_worker_that_has_loaded_an_encoder_is_kept(monkeypatch):
    monkeypatch.setenv("EMODSC_WORKERS", "1")
    # loky looks at a worker's memory at most once a second.
    grow = (
        "setattr(__import__('sys'), 'weights', b'1' * 400_000_000), __import__('time').sleep(1.1)"
    )
    who = "__import__('os').getpid()"
    first, _, last = run_in_kept_pool(eval, [who, grow, who], ["", "", ""])
    assert first == last
