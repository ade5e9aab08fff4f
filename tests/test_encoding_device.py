"""Which process computes a feature, and on what, with a stand-in for a GPU."""

import os

import pytest
from builders import params_for, run_to_datasets, voice, write_clip

from emodsc import load_features
from emodsc.audio.trim import Trim
from emodsc.core.files import write_json
from emodsc.corpora.voices import generate
from emodsc.features.base import Feature
from emodsc.pipeline import extract, features
from emodsc.pipeline.plan import make_plan
from emodsc.store import build

EVENTS = []


class Plain(Feature):
    def compute(self, signal):
        raise NotImplementedError

    def compute_batch(self, signals, device):
        _note(type(self).__name__, device)
        return [signal.samples[:2] for signal in signals]


class Encoder(Plain):
    uses_device = True

    def prepare(self):
        _note("prepare")


def _note(*event):
    if event not in EVENTS[-2:] or event == ("prepare",):
        EVENTS.append(event)


def pool(work, jobs, names):
    _note("workers start")
    yield from map(work, jobs)
    _note("workers end")


@pytest.fixture
def gpu(monkeypatch):
    def device_name(wanted):
        _note("ask torch")
        return "cuda" if wanted == "auto" else wanted

    for module in (extract, features):
        monkeypatch.setattr(module, "device_name", device_name)
    monkeypatch.setattr(build, "MAX_WEIGHT", 20)
    EVENTS.clear()


ASKED, START, END = [("ask torch",), ("prepare",)], ("workers start",), ("workers end",)
ON_A_GPU = [*ASKED, START, ("Plain", "cpu"), END, ("Encoder", "cuda")]


def test_the_stage_encodes_on_the_gpu_itself_and_only_what_is_missing(workspace, gpu):
    generate(workspace.raw / "synthetic", speakers=3, takes=1)
    params = params_for(
        experiment={"model": "probe", "features": ["plain", "encoder"], "augment": ["noise"]},
        features={n: {"feature": f"{__name__}:{n.title()}"} for n in ("plain", "encoder")},
    )
    run_to_datasets(workspace, params)
    write_json(workspace.plan, make_plan(workspace, params))
    with pytest.raises(features.NeedsWorkers):
        features.build_features(workspace, params, None)
    assert features.build_features(workspace, params, pool) == 21 * 4
    assert features.build_features(workspace, params, None) == 0
    assert EVENTS == ON_A_GPU


@pytest.mark.parametrize(
    ("device", "expected"),
    [("auto", ON_A_GPU), ("cpu", [*ASKED, START, ("Plain", "cpu"), ("Encoder", "cpu"), END])],
)
def test_extract_prepares_once_and_not_for_rows_that_the_store_has(tmp_path, gpu, device, expected):
    clips = [write_clip(tmp_path / f"audio/{seed}.wav", voice(seed)) for seed in range(3)]
    given = tmp_path / "audio", {"plain": Plain(), "encoder": Encoder()}, Trim(mode="none")
    extract.extract_folder(*given, tmp_path / "out", pool, device)
    # The workers first read the files.
    assert EVENTS[2:] == expected
    EVENTS.clear()
    os.remove(clips[0])
    extract.extract_folder(*given, tmp_path / "out", pool, device)
    assert EVENTS == [START, END]
    assert len(load_features(tmp_path / "out", "encoder").values) == 2
