"""Where a page finds a clip's sound on this disk, so that it need embed no recording."""

import io
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import cast
from urllib.parse import quote

import polars as pl
import soundfile

from emodsc.audio.clips import Audio, Clip, read_clips
from emodsc.audio.read import audio_hash
from emodsc.core.errors import EmodscError
from emodsc.core.files import replacing
from emodsc.core.folders import store_folder
from emodsc.dataset.catalog import read_catalog, usable
from emodsc.pipeline.features import locate_clips
from emodsc.pipeline.params import Params
from emodsc.pipeline.workspace import Workspace

_BROWSER_FORMATS = ("WAV", "WAVEX", "FLAC", "MP3", "OGG")
_BROWSER_CODECS = ("PCM_U8", "PCM_16", "PCM_24", "FLOAT", "MPEG_LAYER_III", "VORBIS", "OPUS")


def sound_addresses(workspace: Workspace, params: Params, ids: Iterable[str]) -> dict[str, str]:
    """Return an address, as seen from reports/, for each of these clips that is at hand.

    A browser can pick no channel of a file on disk, stops late at the end of a stretch, and knows
    few formats. Such clips are cut once, and kept in the store.
    """
    rows = usable(read_catalog(workspace.catalog)).filter(pl.col("clip_id").is_in(list(ids)))
    paths, addresses = dict(rows["clip_id", "path"].rows()), {}
    excerpts, uncut = {}, {}
    for own in rows.partition_by("corpus"):
        # A clone may have the results without the corpus.
        with suppress(EmodscError):
            for clip in locate_clips(workspace, params, own):
                source = cast(Clip, clip.source)
                if not source.suffix and _browsers_play(source.location):
                    addresses[clip.clip_id] = _address(workspace, paths[clip.clip_id], source)
                    continue
                excerpts[clip.clip_id] = store_folder() / "excerpts" / f"{clip.audio_hash}.wav"
                if not excerpts[clip.clip_id].exists():
                    uncut[source] = excerpts[clip.clip_id]
    for source, audio in read_clips(uncut):
        if isinstance(audio, Audio) and audio_hash(*audio[:2]) == uncut[source].stem:
            content = io.BytesIO()
            soundfile.write(content, audio.samples.clip(-1, 1), audio.sample_rate, format="WAV")
            with replacing(uncut[source]) as temporary:
                temporary.write_bytes(content.getvalue())
    return addresses | {clip: file.as_uri() for clip, file in excerpts.items() if file.exists()}


def _browsers_play(location: str) -> bool:
    with suppress(OSError, soundfile.LibsndfileError), open(location, "rb") as file:
        found = soundfile.info(file)
        return found.format in _BROWSER_FORMATS and found.subtype in _BROWSER_CODECS
    return False


def _address(workspace: Workspace, path: str, source: Clip) -> str:
    """One inside the workspace is relative, so that it can be moved or served."""
    if not Path(path).is_absolute() and (workspace.home / path).is_file():
        return quote(f"../{path}")
    return Path(source.location).absolute().as_uri()
