"""From the catalog's paths, which are the same everywhere, to the files on this machine."""

import polars as pl

from emodsc.corpora.find import find_audio
from emodsc.pipeline.params import Params
from emodsc.pipeline.workspace import Workspace
from emodsc.store.rows import Clip


def locate_clips(workspace: Workspace, params: Params, rows: pl.DataFrame) -> list[Clip]:
    """Return a clip for each of these catalog rows. A file that has gone fails when it is read."""
    corpora = [params.corpus(name) for name in rows["corpus"].unique()]
    found = {file.path: file.location for each in corpora for file in find_audio(workspace, each)}
    return [
        Clip(clip_id, audio_hash, found.get(path, path))
        for clip_id, audio_hash, path in rows["clip_id", "audio_hash", "path"].rows()
    ]
