"""A write that finds no room, whichever library does it."""

import resource
from contextlib import contextmanager

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
import torch
from test_download import download, served

from emodsc import EmodscError
from emodsc.audio.write import write_audio
from emodsc.core.files import replacing
from emodsc.core.parquet import write_frame
from emodsc.training.loop import Checkpoint

VALUES = np.random.default_rng(0).random(1_000_000, np.float32)
FRAME = pl.DataFrame({"values": VALUES})


def replaced(write):
    def into(folder):
        with replacing(folder / "out") as temporary:
            temporary.mkdir()
            write(temporary / "file.flac")

    return into


WRITERS = {
    "torch": lambda folder: Checkpoint(folder / "run.pt").save({"values": torch.tensor(VALUES)}),
    "polars": lambda folder: write_frame(folder / "table", FRAME, 1),
    "pyarrow": replaced(lambda path: pq.write_table(FRAME.to_arrow(), path)),
    "safetensors": replaced(lambda path: safetensors.numpy.save_file({"values": VALUES}, path)),
    "soundfile": replaced(lambda path: write_audio(path, VALUES, 16_000)),
}


@contextmanager
def no_room_in(folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(EmodscError, match=f"^Cannot write in {folder}, on the disk at /.*$"):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_download_names_a_full_disk(site, store):
    with no_room_in(store / "downloads"):
        download(served(site, content=VALUES.tobytes()))


@pytest.mark.parametrize("library", WRITERS)
def test_a_full_disk_is_named_in_one_line_and_nothing_is_left(tmp_path, library):
    with no_room_in(tmp_path):
        WRITERS[library](tmp_path)
    assert not list(tmp_path.iterdir())


def test_another_fault_is_not_taken_for_a_full_disk(tmp_path):
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "out"):
        print(1 / 0)
