import os
import shutil
import socket
from pathlib import Path

import pytest
from hypothesis import settings
from owners_site import Site
from playwright.sync_api import sync_playwright

from emodsc.audio.read import read_audio
from emodsc.pipeline.workspace import Workspace

# Test processes run side by side, and torch's threads would fight over the cores.
os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def no_owners_sites(tmp_path_factory):
    """Send all that is not for loopback to a port of our own, which refuses it."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
            patch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            patch.setenv(name, "127.0.0.1")
        for name in [name for name in os.environ if name.startswith(("KAGGLE_", "SAVEE_"))]:
            patch.delenv(name)
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("hub")))
        yield


@pytest.fixture
def page():
    """A page in a real browser, which can reach only loopback and files."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        proxy = {"server": os.environ["http_proxy"], "bypass": "127.0.0.1"}
        browser = playwright.chromium.launch(executable_path=chromium, proxy=proxy)
        opened = browser.new_page(viewport={"width": 1280, "height": 1000})
        opened.set_default_timeout(120_000)
        yield opened
        browser.close()


@pytest.fixture
def site():
    with Site() as started:
        yield started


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
