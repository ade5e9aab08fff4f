"""`emodsc evaluate`: a trained model's scores on a corpus that it has never heard."""

from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from emodsc.audio.clips import Audio, Clip, read_clips
from emodsc.audio.decode import UnusableAudio
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles
from emodsc.core.workers import Runner
from emodsc.corpora.base import Corpus
from emodsc.corpora.find import find_audio
from emodsc.dataset.catalog import STRETCH, completed, usable
from emodsc.dataset.cataloguing import make_catalog
from emodsc.evaluation.score import rounded, score
from emodsc.inference.model import TrainedModel
from emodsc.models.saved import speaker_hash
from emodsc.tasks.base import Task

_BATCH = 32


def score_corpus(
    user: UserFiles, model: TrainedModel, corpus: Corpus, run: Runner
) -> dict[str, Any]:
    saved = model.saved
    clips = completed(usable(make_catalog(user, [corpus], Trim(**saved.inputs[0]["trim"]), run)))
    _require_unheard(corpus.name, clips, set(saved.heard))
    task = saved.task
    if not (scored := task.judged(clips, saved.labels)).height:
        names = ", ".join(task.names)
        raise EmodscError(f"{corpus.name} has no clip to score on the {task.kind.name} {names}.")
    locations = {file.path: file.location for file in find_audio(user, corpus)}
    wanted = [Clip(locations[path], *rest) for path, *rest in scored["path", *STRETCH].rows()]
    decoded = np.array([*map(_answers(model, wanted).get, wanted)], float)
    others, scores = clips.height - scored.height, partial(_scores, task, scored)
    return {"corpus": corpus.name, **task.on_other_corpus(scored, others, decoded, scores)}


def _answers(model: TrainedModel, clips: list[Clip]) -> dict[Clip, Floats]:
    answers: dict[Clip, Floats] = {}
    prepared = ((clip, _prepared(model, clip, audio)) for clip, audio in read_clips(clips))
    while batch := dict(islice(prepared, _BATCH)):
        answers.update(zip(batch, model.predict_parts([*batch.values()]), strict=True))
    return answers


def _prepared(model: TrainedModel, clip: Clip, audio: Audio | UnusableAudio) -> list[list[Floats]]:
    try:
        if isinstance(audio, UnusableAudio):
            raise audio
        return model.prepare(audio.samples, audio.sample_rate)
    except UnusableAudio as why:
        raise EmodscError(f"{clip.location}{clip.suffix} has changed meanwhile: {why}.") from None


def _scores(task: Task, clips: pl.DataFrame, chances: np.ndarray) -> dict[str, Any]:
    predictions = clips.with_columns(seed=0, fold=0, **task.answers(chances))
    return {
        **score(task, predictions),
        task.kind.name: [*map(rounded, task.by_output(predictions))],
    }


def _require_unheard(name: str, clips: pl.DataFrame, heard: set[str]) -> None:
    for kind, column in (
        ("speakers", "speaker"),
        ("recordings", "audio_hash"),
        ("recordings", "take"),
        ("recordings", "path"),
    ):
        if shared := [
            each for each in clips[column].drop_nulls().unique() if speaker_hash(each) in heard
        ]:
            raise EmodscError(
                f"The model was trained or validated on {len(shared):,} of the {kind} of {name}, "
                "so a score there would be too high. Choose another corpus."
            )
