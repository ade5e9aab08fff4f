"""CPU time and peak memory of leaving out each speaker, on a made-up catalog of 100 clips each.

python benchmarks/folds.py
"""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl
from timed import row

from emodsc.core.hashing import digest
from emodsc.corpora.base import EMOTIONS
from emodsc.dataset.build import build_dataset
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.settings import DatasetSettings
from emodsc.inference.rows import Rows
from emodsc.report.composition import composition

CLIPS_EACH = 100


def made_up_catalog(speakers):
    numbers = range(speakers * CLIPS_EACH)
    return pl.DataFrame(
        {
            "clip_id": [f"own/s{n // CLIPS_EACH}/{n}.wav" for n in numbers],
            "speaker": [f"own/s{n // CLIPS_EACH}" for n in numbers],
            "emotion": [EMOTIONS[n % len(EMOTIONS)] for n in numbers],
            "take": [digest(n) for n in numbers],
        }
    ).with_columns(
        **dict.fromkeys(["excluded", "given_split", "gender"], pl.lit(None, pl.String)),
        **dict.fromkeys(["duration", "trimmed_duration"], 3.0),
        corpus=pl.lit("own"),
        path="clip_id",
        source_label="emotion",
        audio_hash="take",
        sample_rate=16_000,
    )


def build(file, catalog):
    settings = DatasetSettings(corpora=["own"], split={"folds": "each"})
    build_dataset("main", catalog, settings, None).write(file)


def card_with_audit(file, catalog):
    composition("main", Dataset.read(file), catalog)


def training_rows(file, catalog):
    views = {"original": {"stored": "original", "mask": None}}
    rows = Rows(Dataset.read(file), views, lambda wanted: [], ["train", "validation"])
    for fold in range(catalog["speaker"].n_unique()):
        rows.table(fold, "train")


def cost(work, file, speakers):
    """Return CPU seconds, and the megabytes by which the work raises the process's peak."""
    catalog = made_up_catalog(speakers)
    before, started = resource.getrusage(resource.RUSAGE_SELF), time.process_time()
    work(file, catalog)
    after = resource.getrusage(resource.RUSAGE_SELF)
    return time.process_time() - started, f"{(after.ru_maxrss - before.ru_maxrss) / 1000:.0f}"


if __name__ == "__main__":
    print("| Work | Speakers | CPU seconds | Added memory, MB | File, MB |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for speakers in (100, 300):
            file = Path(scratch, f"{speakers}.parquet")
            for work in (build, card_with_audit, training_rows):
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    found = fresh.submit(cost, work, file, speakers).result()
                row(work.__name__, str(speakers), *found, file.stat().st_size / 1e6)
