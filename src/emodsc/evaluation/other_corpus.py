"""`emodsc evaluate`: a trained model's scores on a corpus that it has never heard."""

from typing import Any

import numpy as np
import polars as pl

from emodsc.audio.trim import Trim
from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles
from emodsc.core.workers import Runner
from emodsc.corpora.base import Corpus, spelling
from emodsc.corpora.find import find_audio
from emodsc.dataset.catalog import STRETCH, usable
from emodsc.dataset.cataloguing import make_catalog
from emodsc.evaluation.score import rounded, score
from emodsc.inference.model import TrainedModel
from emodsc.models.saved import speaker_hash
from emodsc.tasks.base import Task


def score_corpus(
    user: UserFiles, model: TrainedModel, corpus: Corpus, run: Runner
) -> dict[str, Any]:
    saved = model.saved
    clips = usable(make_catalog(user, [corpus], Trim(**saved.inputs[0]["trim"]), run))
    if any(clips[column].count() for column in STRETCH):
        raise EmodscError(
            f"{corpus.name} has clips that are parts of a file, and only whole files can be scored "
            "this way. Add it to a data set under `split.test_only`."
        )
    _require_unheard(corpus.name, clips, set(saved.heard))
    labels = [
        saved.labels.get(spelling(own), saved.labels.get(emotion))
        for own, emotion in clips["source_label", "emotion"].rows()
    ]
    scored = clips.with_columns(label=pl.Series(labels, dtype=pl.String)).drop_nulls("label")
    if not scored.height:
        raise EmodscError(f"{corpus.name} has none of the classes {', '.join(saved.task.names)}.")
    locations = {file.path: file.location for file in find_audio(user, corpus)}
    found = list(model.predict_files([locations[path] for path in scored["path"]], window_s=0))
    if failed := [each for each in found if each.error]:
        raise EmodscError(f"{failed[0].path} has changed meanwhile: {failed[0].error}.")
    chances = np.array([list((each.probabilities or {}).values()) for each in found])
    # Shares, not zeros, even if the model is all but sure of a class that the corpus lacks.
    shared = (chances + 1e-30) * np.isin(saved.task.names, scored["label"].unique().to_list())
    return {
        "corpus": corpus.name,
        "clips_of_other_classes": clips.height - scored.height,
        "answers": "the classes that both have",
        **_scores(saved.task, scored, shared / shared.sum(axis=1, keepdims=True)),
        "with_all_classes": {
            "answers": "all of the model's classes",
            **_scores(saved.task, scored, chances),
        },
    }


def _scores(task: Task, clips: pl.DataFrame, chances: np.ndarray) -> dict[str, Any]:
    predictions = clips.with_columns(seed=0, fold=0, **task.answers(chances))
    return {**score(task, predictions), "classes": [*map(rounded, task.by_output(predictions))]}


def _require_unheard(name: str, clips: pl.DataFrame, heard: set[str]) -> None:
    for kind, column in (
        ("speakers", "speaker"),
        ("recordings", "audio_hash"),
        ("recordings", "take"),
    ):
        if shared := [
            each for each in clips[column].drop_nulls().unique() if speaker_hash(each) in heard
        ]:
            raise EmodscError(
                f"The model was trained or validated on {len(shared):,} of the {kind} of {name}, "
                "so a score there would be too high. Choose another corpus."
            )
