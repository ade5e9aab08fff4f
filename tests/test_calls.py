"""Five stereo calls and one table, through DVC and the command line."""

import json

import numpy as np
import polars as pl
import soundfile
from builders import write_clip
from shell import Shell, stages_run

import emodsc
from emodsc.corpora.voices import generate

AROUSAL = {"anger": 5, "neutral": 3, "sadness": 1}
PARAMS = """
corpora:
  calls: {table: segments.csv}
datasets:
  moods: {corpora: [calls], votes: shares, balance: weights, split: {folds: 5, validation: 0}}
  rated: {corpora: [calls], targets: [arousal], split: {folds: 5, validation: 0}}
experiments:
  mood: {dataset: moods, model: probe, features: [spectral162], augment: [telephone], final: true}
  arousal: {dataset: rated, model: probe, features: [spectral162]}
"""


def write_calls(root, voices):
    generate(voices, speakers=10, takes=1)
    rows = []
    for call in range(5):
        sound, at = np.zeros((30 * 16_000, 2), "float32"), 0
        for channel, speaker in enumerate([f"f{call + 1}", f"m{call + 1}"]):
            for emotion, arousal in AROUSAL.items():
                samples, rate = soundfile.read(next(voices.rglob(f"*_{speaker}_{emotion}_*")))
                start, at = at + 8000, at + 8000 + len(samples)
                sound[start:at, channel] = samples
                clip = f"{call}.flac", start / rate, at / rate, channel, speaker
                said = {"a": (emotion, 0), "b": (emotion, 0.5), "c": ("neutral", -0.5)}
                rows += [(*clip, rater, e, arousal + off) for rater, (e, off) in said.items()]
        write_clip(root / f"data/raw/calls/{call}.flac", sound)
    headings = ["file", "start", "end", "channel", "speaker", "rater", "emotion", "arousal"]
    pl.DataFrame(rows, headings, orient="row").write_csv(root / "segments.csv")


def test_calls_with_raters_give_classes_scales_and_a_table_to_correct(tmp_path):
    shell = Shell(tmp_path)
    write_calls(shell.root, tmp_path / "voices")
    (shell.root / "params.yaml").write_text(PARAMS)
    shell.run("dvc", "repro")
    mood, arousal = shell.metrics("mood"), shell.metrics("arousal")
    assert mood["test"]["clips"] == arousal["test"]["clips"] == 30
    assert min(mood["test"]["uar"], arousal["test"]["ccc_arousal"]) > 0.7
    assert mood["raters"]["ratings"] > 0
    assert "Krippendorff" in (shell.root / "reports/data-card.html").read_text()
    rows = pl.read_parquet(shell.root / "data/datasets/moods.parquet")
    calls = rows.select("fold", "split", call=pl.col("clip_id").str.extract(r"/(\d)"))
    assert calls.n_unique() == 5 * 5
    clip = next((tmp_path / "voices").rglob("*_f1_anger_*"))
    answers = json.loads(shell.run("emodsc", "predict", "models/arousal", clip, "--json"))
    assert answers[0]["scales"]["arousal"] > 4
    assert len(emodsc.load_model(shell.root / "models/mood").networks) == 1

    shell.run("emodsc", "suspects", "mood", "suspects.csv")
    suspects = pl.read_csv(shell.root / "suspects.csv")
    corrected = suspects.with_columns(correction=pl.Series(["drop", *[None] * 29]))
    corrected.write_csv(shell.root / "suspects.csv")
    edited = PARAMS.replace("votes: shares", "votes: shares, corrections: suspects.csv")
    (shell.root / "params.yaml").write_text(edited)
    again = stages_run(shell.run("dvc", "repro"))
    assert not {"catalog", "train@arousal"} & set(again)
    assert shell.metrics("mood")["test"]["clips"] == 29
