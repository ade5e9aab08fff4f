"""One clip in each of its views, as pictures and, where it may be passed on, as sound."""

import base64
import io
from typing import Any

import numpy as np
import polars as pl
import soundfile
from PIL import Image as Picture

from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats
from emodsc.augment.base import pinner
from emodsc.core.hashing import rank
from emodsc.dataset.catalog import usable
from emodsc.dataset.settings import ORIGINAL
from emodsc.features.image import Image
from emodsc.pipeline.features import locate_clips
from emodsc.pipeline.params import Params
from emodsc.pipeline.workspace import Workspace
from emodsc.store.rows import Views, read_unchanged

_IMAGE = Image(size=128)
_TYPICAL_S = 2


def example_views(
    workspace: Workspace, params: Params, catalog: pl.DataFrame
) -> dict[str, Any] | None:
    corpora = [params.corpus(name) for name in catalog["corpus"].unique().sort()]
    allowed = [each for each in corpora if each.shareable or each.built_in]
    if not allowed:
        return None
    corpus = max(allowed, key=lambda each: each.shareable)
    rows = usable(catalog).filter(corpus=corpus.name)
    row = rows.sort((pl.col("trimmed_duration") - _TYPICAL_S).abs(), "clip_id").head(1)
    views = Views.of(*next(read_unchanged(locate_clips(workspace, params, row))), params.trim)
    pin_step, shown = pinner(workspace), []
    for view in sorted(params.used_views(), key=lambda view: (view.name != ORIGINAL, view.name)):
        steps = tuple(map(pin_step, view.steps))
        signal, _ = views.get(_IMAGE.sample_rate, view.stored, steps)
        picture = _IMAGE.compute(signal)
        if view.mask:
            picture[view.mask.mask(np.random.default_rng(rank(view.name)), *picture.shape)] = 0
        shown.append(
            {
                "name": view.name,
                "seconds": len(signal.samples) / signal.sample_rate,
                "picture": _png(picture),
                "sound": _sound(signal) if corpus.shareable and not view.mask else None,
            }
        )
    return {"clip_id": row["clip_id"][0], "corpus": corpus, "views": shown}


def _png(picture: Floats) -> str:
    file = io.BytesIO()
    Picture.fromarray(np.round(255 * picture).astype(np.uint8)).save(file, "PNG")
    return _data_uri("image/png", file)


def _sound(signal: Signal) -> str:
    file = io.BytesIO()
    soundfile.write(file, signal.samples.clip(-1, 1), signal.sample_rate, format="WAV")
    return _data_uri("audio/wav", file)


def _data_uri(kind: str, file: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
