"""A saved model's predictions for a data set's rows."""

from pathlib import Path

import polars as pl
import torch

from emodsc.models.registry import MODELS
from emodsc.models.saved import SavedModel
from emodsc.training.loop import predict
from emodsc.training.rows import Rows

_COLUMNS = ("clip_id", "view", "corpus", "speaker", "gender", "fold", "split", "label")


def predict_rows(folder: Path, saved: SavedModel, rows: Rows, device: torch.device) -> pl.DataFrame:
    """Return a row for each seed and each of `rows`, scored by its own fold's network."""
    frames = []
    for run in saved.runs:
        inputs = rows.inputs(MODELS.create(run["model"]).fixed_frames, device)
        for split in rows.splits:
            if len(examples := rows.examples(inputs, run["fold"], split)):
                network = saved.network(folder, run, split).to(device)
                logits = predict(network, examples, run["train"]["batch_size"], device)
                chances = (logits / run["temperature"]).softmax(dim=1).numpy()
                frame = rows.table(run["fold"], split).select(
                    *_COLUMNS,
                    seed=pl.lit(run["seed"], pl.Int64),
                    predicted=pl.Series(saved.classes).gather(chances.argmax(axis=1)),
                    probabilities=pl.Series(chances),
                    confidence=pl.Series(chances.max(axis=1)),
                    raw_confidence=pl.Series(logits.softmax(dim=1).amax(dim=1).numpy()),
                )
                frames.append(frame)
    return pl.concat(frames)
