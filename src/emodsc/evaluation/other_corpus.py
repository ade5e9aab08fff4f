"""`emodsc evaluate`: a trained model's scores on a corpus that it has never heard."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from torch import Tensor

from emodsc.audio.clips import Audio, Clip, read_clips
from emodsc.audio.trim import Trim
from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles
from emodsc.core.workers import Runner
from emodsc.corpora.base import Corpus
from emodsc.corpora.find import find_audio
from emodsc.dataset.catalog import STRETCH, completed, usable
from emodsc.dataset.cataloguing import make_catalog
from emodsc.evaluation.score import rounded, score
from emodsc.inference.model import TrainedModel
from emodsc.inference.pieces import Piece
from emodsc.inference.prediction import Prediction
from emodsc.models.saved import speaker_hash
from emodsc.tasks.base import Task
from emodsc.training.settings import adapted_protocol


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
    outputs = [*map(_outputs(model, [*dict.fromkeys(wanted)]).__getitem__, wanted)]
    others, scores = clips.height - scored.height, partial(_scores, task, scored)

    def report(speakers: list[str | None] | None) -> dict[str, Any]:
        decoded = model.ensemble.answers(outputs, speakers).astype(float)
        return task.on_other_corpus(scored, others, decoded, scores)

    found = {"corpus": corpus.name, **report(None)}
    if model.ensemble.adapts and scored["speaker"].count():
        protocol = adapted_protocol("an unseen corpus", "speaker")
        found["adapted"] = {"protocol": protocol, **report(scored["speaker"].to_list())}
    return found


def _outputs(model: TrainedModel, clips: list[Clip]) -> dict[Clip, Tensor]:
    places, outputs = {clip: place for place, clip in enumerate(clips)}, {}
    pieces = (
        Piece(Prediction(None), audio, file=places[clip])
        if isinstance(audio, Audio)
        else Piece(Prediction(None, error=str(audio)), file=places[clip])
        for clip, audio in read_clips(clips)
    )
    for piece in model.scorer.scored(pieces):
        clip = clips[piece.file]
        if piece.output is None:
            name = f"{clip.location}{clip.suffix}"
            raise EmodscError(f"{name} has changed meanwhile: {piece.row.error}.")
        outputs[clip] = piece.output
    return outputs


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
