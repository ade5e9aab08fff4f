"""One clip in each of its views, as pictures and, where it may be passed on, as sound."""

import base64
import io
from typing import Any

import numpy as np
import polars as pl
import soundfile
from PIL import Image as Picture

from emodsc.audio.signal import Signal
from emodsc.config.params import Params
from emodsc.corpora.known import CORPORA
from emodsc.dataset.catalog import usable
from emodsc.dataset.settings import ORIGINAL
from emodsc.features.image import Image
from emodsc.pipeline.locations import locate_clips
from emodsc.store.rows import Views
from emodsc.workspace import Workspace

_IMAGE = Image(size=128)
_TYPICAL_S = 2


def example_views(
    workspace: Workspace, params: Params, catalog: pl.DataFrame
) -> dict[str, Any] | None:
    corpora = [params.corpus(name) for name in catalog["corpus"].unique().sort()]
    allowed = [each for each in corpora if each.shareable or each.name in CORPORA]
    if not allowed:
        return None
    corpus = max(allowed, key=lambda each: each.shareable)
    rows = usable(catalog).filter(corpus=corpus.name)
    row = rows.sort((pl.col("trimmed_duration") - _TYPICAL_S).abs(), "clip_id").head(1)
    views = Views(locate_clips(workspace, params, row)[0], params.trim)
    used = {view for each in params.experiments.values() for view in params.views(each)}
    shown = []
    for name in (ORIGINAL, *sorted(used - {ORIGINAL})):
        signal, _ = views.get(_IMAGE.sample_rate, name, params.transform(name))
        sound = _sound(signal) if corpus.shareable else None
        seconds = len(signal.samples) / signal.sample_rate
        shown.append({"name": name, "seconds": seconds, "picture": _png(signal), "sound": sound})
    return {"clip_id": row["clip_id"][0], "corpus": corpus, "views": shown}


def _png(signal: Signal) -> str:
    file = io.BytesIO()
    Picture.fromarray(np.round(255 * _IMAGE.compute(signal)).astype(np.uint8)).save(file, "PNG")
    return _data_uri("image/png", file)


def _sound(signal: Signal) -> str:
    file = io.BytesIO()
    soundfile.write(file, signal.samples.clip(-1, 1), signal.sample_rate, format="WAV")
    return _data_uri("audio/wav", file)


def _data_uri(kind: str, file: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
