"""Small made-up inputs, and the pipeline's stages run in this process without DVC or Prefect."""

import numpy as np
import polars as pl
import soundfile

from emodsc.config.params import check_params
from emodsc.corpora.base import EMOTIONS
from emodsc.corpora.find import find_audio
from emodsc.dataset.build import build_dataset
from emodsc.dataset.catalog import catalog_corpus, list_corpus, read_catalog, write_catalog
from emodsc.dataset.inspect import inspect_files
from emodsc.dataset.settings import DatasetSettings
from emodsc.files import write_json
from emodsc.pipeline.features import FeatureBuild
from emodsc.pipeline.plan import make_plan
from emodsc.store.job import run_job
from emodsc.workspace import Workspace


def voice(seed=0, seconds=0.5, rate=16_000):
    """A gliding harmonic tone with a little noise, different for each seed."""
    rng = np.random.default_rng(seed)
    count = round(seconds * rate)
    pitch = np.interp(np.linspace(0, 5, count), range(6), rng.uniform(100, 300, 6))
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    tone = sum(rng.uniform(0.2, 1) / k * np.sin(k * phase) for k in range(1, 9))
    return (0.15 * tone * np.hanning(count) + 0.002 * rng.standard_normal(count)).astype("float32")


def write_clip(path, samples, rate=16_000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def fake_catalog(speakers, takes=2, emotions=EMOTIONS):
    """A catalog for {corpus: number of speakers}."""
    return pl.DataFrame(
        [
            {
                "clip_id": f"{corpus}/{speaker:02}_{emotion}_{take}",
                "corpus": corpus,
                "speaker": f"{corpus.removesuffix('_song')}/{speaker:02}",
                "gender": "male" if speaker % 2 else "female",
                "source_label": emotion,
                "emotion": emotion,
            }
            for corpus, count in speakers.items()
            for speaker in range(1, count + 1)
            for emotion in emotions
            for take in range(takes)
        ]
    ).with_columns(audio_hash="clip_id", excluded=pl.lit(None, pl.String))


def dataset_of(catalog, workspace=None, **settings):
    settings = {"corpora": catalog["corpus"].unique().sort().to_list(), **settings}
    checked = DatasetSettings.model_validate(settings)
    return build_dataset("main", catalog, checked, workspace or Workspace())


def params_for(corpora=("synthetic",), dataset=None, experiment=None, **sections):
    return check_params(
        {
            "datasets": {"main": {"corpora": list(corpora), **(dataset or {})}},
            "experiments": {"one": {"dataset": "main", "model": "cnn1d", **(experiment or {})}},
            **sections,
        }
    )


def run_catalog(workspace, params):
    frames = []
    for corpus in params.used_corpora():
        listing = list_corpus(workspace, corpus)
        files = [file.location for file, label in listing if not label.excluded]
        measured = dict(zip(files, inspect_files(files), strict=True))
        frames.append(catalog_corpus(corpus, listing, measured))
    write_catalog(workspace.catalog, frames)
    return read_catalog(workspace.catalog)


def run_to_features(workspace, params):
    """Return the number of rows that had to be computed."""
    catalog = run_catalog(workspace, params)
    for name, settings in params.datasets.items():
        build_dataset(name, catalog, settings, workspace).write(workspace.dataset(name))
    write_json(workspace.plan, make_plan(params))
    files = (file for corpus in params.used_corpora() for file in find_audio(workspace, corpus))
    build = FeatureBuild(workspace, {file.path: file.location for file in files})
    results = [run_job(job) for job in build.jobs()]
    build.add(shard for done in results for shard in done.shards)
    build.publish()
    return sum(done.computed_rows for done in results)
