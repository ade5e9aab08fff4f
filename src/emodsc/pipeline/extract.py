"""`emodsc extract`: features of any folder of audio, through the store, with no workspace."""

import logging
from collections.abc import Mapping
from pathlib import Path

from emodsc.audio.clips import Clip
from emodsc.audio.trim import Trim
from emodsc.core.errors import EmodscError
from emodsc.core.files import write_json
from emodsc.core.workers import Runner
from emodsc.corpora.find import walk
from emodsc.dataset.measures import measure
from emodsc.dataset.settings import ORIGINAL
from emodsc.features.base import Feature
from emodsc.inference.device import device_name
from emodsc.pipeline.workspace import Workspace
from emodsc.store.build import building, chunked
from emodsc.store.index import Index
from emodsc.store.recipe import Recipe
from emodsc.store.rows import HashedClip
from emodsc.store.shard import shards_in

log = logging.getLogger(__name__)

INDEX, EXCLUDED = "index.json", "excluded.json"
_CORPUS = "clips"


def extract_folder(
    folder: Path,
    features: Mapping[str, Feature],
    trim: Trim,
    out: Path,
    run: Runner,
    device: str = "auto",
) -> int:
    """Make `out` hold these features of the folder's clips, and return the clips' number."""
    if not (files := sorted(walk(folder, "")) if folder.is_dir() else []):
        raise EmodscError(f"{folder} is no folder of audio files.")
    if out.exists() and any(out.iterdir()) and not (out / EXCLUDED).exists():
        raise EmodscError(f"{out} holds other files. Choose a new folder.")
    locate = Workspace().user_file
    recipes = {
        name: Recipe(trim, feature.pinned(locate), ORIGINAL, ())
        for name, feature in features.items()
    }
    measured = measure([Clip(file.location) for file in files], run)
    clips, excluded = [], {}
    for file in files:
        if (found := measured[clip := Clip(file.location)]).excluded:
            excluded[file.relative] = found.excluded
        else:
            clips.append(
                HashedClip(file.relative, found.audio_hash or "", found.duration or 0, clip)
            )
    if excluded:
        name, reason = next(iter(excluded.items()))
        fault = (
            f"{len(excluded):,} of {len(files):,} files cannot be used (first: {name}, {reason})."
        )
        if len(excluded) * 2 > len(files):
            raise EmodscError(fault)
        log.warning("%s %s lists them.", fault, out / EXCLUDED)
    with building(Workspace(out)) as build:
        stems = [
            build.request(recipes.values(), _CORPUS, job, tuple(chunk))
            for job, chunk in chunked(clips)
        ]
        build.run(run, device_name(device) if build.uses_device else "cpu")
        write_json(out / EXCLUDED, excluded)
        inputs = [build.link_input(name, [recipe], stems) for name, recipe in recipes.items()]
    views = {ORIGINAL: {"stored": ORIGINAL, "mask": None}}
    Index(inputs, views, None, str(folder.resolve())).write(out / INDEX)
    _remove_stale(out, {out / path for each in inputs for path in each.shards[ORIGINAL]})
    return len(clips)


def _remove_stale(out: Path, current: set[Path]) -> None:
    """A pattern such as mel/*/*.npz must find each clip once."""
    for shard in shards_in(out, depth=2):
        if shard.match(f"{ORIGINAL}-*/{_CORPUS}-*") and shard not in current:
            shard.unlink()
            if not any(shard.parent.iterdir()):
                shard.parent.rmdir()
