"""The `features` stage: compute the shards that the store lacks, and link all into features/."""

import polars as pl

from emodsc.audio.clips import Clip
from emodsc.core.errors import EmodscError, require_version
from emodsc.core.files import read_json
from emodsc.core.workers import Runner, run_in_pool
from emodsc.corpora.find import find_audio
from emodsc.dataset.build import pool
from emodsc.dataset.catalog import STRETCH, read_catalog, usable
from emodsc.dataset.dataset import Dataset
from emodsc.inference.device import device_name
from emodsc.pipeline.params import Params
from emodsc.pipeline.plan import VERSION, need_of
from emodsc.pipeline.workspace import Workspace
from emodsc.store.build import building, chunked
from emodsc.store.index import Index
from emodsc.store.recipe import Recipe
from emodsc.store.rows import HashedClip


class NeedsWorkers(Exception):
    """The store lacks a shard, and there is no runner to write it."""


def build_features(
    workspace: Workspace, params: Params, run: Runner | None, device: str = "auto"
) -> int:
    """Return the number of rows that had to be computed."""
    plan = read_json(workspace.plan)
    require_version(workspace.plan, plan["version"], VERSION)
    recipes = {key: Recipe.create(given) for key, given in plan["recipes"].items()}
    if any(key != recipe.key for key, recipe in recipes.items()):
        raise EmodscError("The code has changed since the plan was made. Run `dvc repro`.")
    for feature in (recipe.feature for recipe in recipes.values()):
        if feature.pinned(workspace.user_file) != feature:
            raise EmodscError("A feature's files have changed since the plan. Run `dvc repro`.")
    planned = {n: plan["needs"].get(need_of(params, e)) for n, e in params.experiments.items()}
    if unplanned := [name for name, each in planned.items() if not each]:
        raise EmodscError(f"{unplanned[0]} needs rows that are not in the plan. Run `dvc repro`.")
    needs: dict[str, dict[str, Recipe]] = {}
    for experiment in planned.values():
        wanted = {key: recipes[key] for each in experiment["inputs"] for key in each["recipes"]}
        needs.setdefault(experiment["dataset"], {}).update(wanted)
    catalog = usable(read_catalog(workspace.catalog))
    pools = {n: set(pool(Dataset.read(workspace.dataset(n)), catalog)["clip_id"]) for n in needs}
    stems: dict[str, list[str]] = {name: [] for name in needs}
    with building(workspace) as build:
        for rows in _in_shard_order(catalog).partition_by("corpus"):
            corpus = rows["corpus"][0]
            for job, chunk in chunked(locate_clips(workspace, params, rows)):
                for name, kept in pools.items():
                    if clips := tuple(clip for clip in chunk if clip.clip_id in kept):
                        stems[name].append(build.request(needs[name].values(), corpus, job, clips))
                if not (run or build.is_complete):
                    raise NeedsWorkers
        computed = build.run(
            run or run_in_pool, device_name(device) if build.uses_device else "cpu"
        )
        workspace.features.mkdir(exist_ok=True)
        for name, experiment in planned.items():
            inputs = [
                build.link_input(
                    f"features/{each['name']}",
                    [recipes[key] for key in each["recipes"]],
                    stems[experiment["dataset"]],
                )
                for each in experiment["inputs"]
            ]
            Index(inputs, experiment["views"], experiment["dataset"]).write(workspace.index(name))
    return computed


def _in_shard_order(catalog: pl.DataFrame) -> pl.DataFrame:
    """Whole files by speaker; the clips of a recording together, so that one job decodes it."""
    recording = pl.when(pl.any_horizontal(pl.col(*STRETCH).is_not_null())).then("path")
    return catalog.sort("corpus", recording, "start", "speaker", "clip_id")


def locate_clips(workspace: Workspace, params: Params, rows: pl.DataFrame) -> list[HashedClip]:
    """Return a clip for each of these catalog rows. A file that has gone fails when it is read."""
    corpora = [params.corpus(name) for name in rows["corpus"].unique()]
    found = {file.path: file.location for each in corpora for file in find_audio(workspace, each)}
    return [
        HashedClip(clip_id, audio_hash, duration, Clip(found.get(path, path), *stretch))
        for clip_id, audio_hash, duration, path, *stretch in rows.select(
            "clip_id", "audio_hash", "duration", "path", *STRETCH
        ).rows()
    ]
