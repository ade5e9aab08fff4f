"""Small made-up inputs, and the pipeline's stages run in this process without DVC or Prefect."""

import numpy as np
import polars as pl
import soundfile

from emodsc.audio.clips import Clip
from emodsc.core.files import write_json
from emodsc.corpora.base import EMOTIONS
from emodsc.corpora.download.state import included
from emodsc.dataset.build import build_dataset
from emodsc.dataset.catalog import write_catalog
from emodsc.dataset.cataloguing import make_catalog
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.measures import inspect_clips
from emodsc.dataset.settings import DatasetSettings
from emodsc.pipeline.evaluation import evaluate_experiment
from emodsc.pipeline.features import build_features
from emodsc.pipeline.params import check_params
from emodsc.pipeline.plan import make_plan
from emodsc.pipeline.training import train_experiment
from emodsc.pipeline.workspace import Workspace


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


def inspect_files(paths, trim=None):
    return inspect_clips([Clip(str(path)) for path in paths], trim)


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
    ).pipe(as_measured)


def as_measured(labels):
    """Add the columns that reading the files would give, with each clip a take of its own."""
    return labels.with_columns(
        **dict.fromkeys(["audio_hash", "take", "path"], "clip_id"),
        **dict.fromkeys(["excluded", "given_split"], pl.lit(None, pl.String)),
        sample_rate=16_000,
    )


def dataset_of(catalog, workspace=None, **settings):
    settings = {"corpora": catalog["corpus"].unique().sort().to_list(), **settings}
    checked = DatasetSettings.model_validate(settings)
    return build_dataset("main", catalog, checked, workspace or Workspace())


def replace_rows(path, rows):
    """Edit one of the pipeline's tables from outside."""
    rows.write_parquet(path, metadata={"emodsc": pl.read_parquet_metadata(path)["emodsc"]})


def params_for(
    corpora=("synthetic",), dataset=None, experiment=None, corpora_options=None, **sections
):
    return check_params(
        {
            "datasets": {"main": {"corpora": list(corpora), **(dataset or {})}},
            "experiments": {"one": {"dataset": "main", "model": "cnn1d", **(experiment or {})}},
            "corpora": corpora_options,
            **sections,
        }
    )


def run_here(work, jobs, names):
    return map(work, jobs)


def run_catalog(workspace, params):
    catalog = make_catalog(
        workspace, included(workspace, params.used_corpora()), params.trim, run_here
    )
    write_catalog(workspace.catalog, catalog)
    return catalog


def run_to_datasets(workspace, params):
    catalog = run_catalog(workspace, params)
    for name, settings in params.datasets.items():
        build_dataset(name, catalog, settings, workspace).write(workspace.dataset(name))
    return Dataset.read(workspace.dataset("main"))


def run_to_results(workspace, params):
    run_to_features(workspace, params)
    for name, experiment in params.experiments.items():
        train_experiment(workspace, name, experiment, params.corpora_of(experiment))
        evaluate_experiment(workspace, name, experiment)


def run_to_features(workspace, params):
    """Return the number of rows that had to be computed."""
    run_to_datasets(workspace, params)
    write_json(workspace.plan, make_plan(workspace, params))
    return build_features(workspace, params, run_here)
