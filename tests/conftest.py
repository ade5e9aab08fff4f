import os
from pathlib import Path

import pytest
from hypothesis import settings

from emodsc.audio.read import read_audio
from emodsc.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """Keep each test away from the user's store, and from every other test's."""
    monkeypatch.setenv("EMODSC_STORE", str(tmp_path / "store"))
    monkeypatch.delenv("DVC_ROOT", raising=False)
    return tmp_path / "store"


@pytest.fixture
def workspace(tmp_path):
    made = Workspace(tmp_path / "workspace")
    made.raw.mkdir(parents=True)
    return made


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("EMODSC_TEST_DATA"):
        pytest.skip("EMODSC_TEST_DATA does not name a folder of real audio and listings")
    return Path(os.environ["EMODSC_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def real_clips(real_data):
    """Some 30 clips from all the corpora at hand, as (samples, rate)."""
    clips = map(read_audio, sorted((real_data / "corpora").rglob("*.wav"))[::33])
    return [(samples, rate) for samples, rate in clips if samples.any()]
