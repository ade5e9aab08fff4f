"""Choosing a device and a precision, with stand-ins for a card. test_gpu.py needs a real one."""

import json
import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import torch
from builders import params_for, run_to_results
from torch import nn
from torch.nn.utils.rnn import pack_sequence

from emodsc import EmodscError
from emodsc.corpora.voices import generate
from emodsc.inference import device as devices
from emodsc.inference.batches import Examples, Table
from emodsc.inference.device import choose_device, choose_precision, repeatable
from emodsc.models.parallel.vision import AveragePool
from emodsc.tasks.classes import Classes
from emodsc.training.loop import Checkpoint, Trainer
from emodsc.training.settings import Training

CPU = torch.device("cpu")
TASK = Classes(tuple("ab"))
NO_KERNEL = RuntimeError("CUDA error: no kernel image is available for execution on the device\n..")
OLD_DRIVER = RuntimeError("The NVIDIA driver on your system is too old. Please update it.")
CPU_BUILD = AssertionError("Torch not compiled with CUDA enabled")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Set what torch raises on CUDA, and the script that is `nvidia-smi`. MPS works."""

    def set_up(fault, smi=None):
        def ones(size, device):
            if fault and device == "cuda":
                raise fault
            return torch.zeros(size)

        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: fault in (None, NO_KERNEL))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if smi:
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{smi}\n")
            (tmp_path / "nvidia-smi").chmod(0o700)

    return set_up


def test_auto_takes_a_card_that_works(machine, caplog):
    machine(None, "echo Tesla T4")
    assert (choose_device("auto").type, caplog.messages) == ("cuda", [])


@pytest.mark.parametrize("smi", [None, "echo No devices were found; exit 6"])
def test_without_a_card_auto_takes_the_cpu_and_never_mps(machine, caplog, smi):
    machine(CPU_BUILD, smi)
    assert (choose_device("auto"), caplog.messages) == (CPU, [])
    assert choose_device("mps").type == "mps"
    assert "wrong gradients" in caplog.text


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(NO_KERNEL, "no kernel image"), (OLD_DRIVER, "too old"), (CPU_BUILD, "not compiled")],
)
def test_a_card_that_torch_cannot_use_is_named_with_the_cause(machine, caplog, fault, cause):
    machine(fault, "echo GeForce GTX 1080")
    assert choose_device("auto") == CPU
    (said,) = caplog.messages
    assert all(part in said for part in ("GeForce GTX 1080", cause, "driver"))
    with pytest.raises(EmodscError, match=cause):
        choose_device("cuda")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    assert choose_device("auto") == CPU
    del os.environ["CUDA_VISIBLE_DEVICES"]
    assert caplog.messages == [said]


def test_a_misspelt_device_is_refused():
    with pytest.raises(EmodscError, match="Did you mean `cuda`"):
        choose_device("cdua")


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_recurrent_layers_compute_in_float32_under_bfloat16(kind):
    layer, steps = kind(4, 3), torch.randn(9, 1, 4).bfloat16()
    expected, state = layer(steps.float())
    continued = layer(steps.float(), state)[0]
    Trainer(nn.Sequential(layer), Training(precision="bfloat16"), CPU, TASK)
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(layer(steps)[0], expected)
        assert torch.equal(layer(steps, hx=state)[0], continued)
        torch.testing.assert_close(layer(pack_sequence([steps[:, 0]]))[0].data, expected[:, 0])


@pytest.mark.parametrize(
    ("flags", "fastest"),
    [("avx2 avx512f avx512_bf16 gfni", "bfloat16"), ("avx2 avx512f", "float32"), (None, "float32")],
)
def test_a_cpu_takes_bfloat16_if_asked_for_the_fastest_and_it_has_it(
    tmp_path, monkeypatch, flags, fastest
):
    monkeypatch.setattr(devices, "_CPU_INFO", tmp_path / "cpuinfo")
    if flags:
        (tmp_path / "cpuinfo").write_text(f"flags\t\t: {flags}\n")
    assert [choose_precision(CPU, each) for each in ("fastest", "auto")] == [fastest, "float32"]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the settings are glibc's")
def test_training_keeps_freed_memory_until_it_ends():
    script = """if True:
        import numpy, psutil
        from emodsc.training.memory import memory_kept

        def held():
            numpy.ones(2**28, "uint8")
            return psutil.Process().memory_info().rss > 2**28

        before = held()
        with memory_kept():
            during = held()
        print(before, during, held())
    """
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [
        *(b"False", b"True", b"False")
    ]


def test_a_run_is_not_resumed_in_another_precision(tmp_path):
    rows = Examples([Table(torch.randn(4, 1))], np.arange(4), torch.tensor([0, 1, 0, 1]))
    trained = []
    for precision in ("bfloat16", "bfloat16", "float32"):
        trainer = Trainer(nn.Linear(1, 2), Training(epochs=1, precision=precision), CPU, TASK)
        trainer.fit(rows, rows, 0, Checkpoint(tmp_path / "run"), trained.append)
    assert len(trained) == 2


def test_repeatable_gives_the_callers_settings_back():
    def settings():
        cudnn = torch.backends.cudnn
        return torch.are_deterministic_algorithms_enabled(), cudnn.deterministic, cudnn.allow_tf32

    with repeatable(torch.device("cuda")):
        assert settings() == (True, True, False)
    assert settings() == (False, False, True)


@pytest.mark.parametrize("size", [(1, 1), (4, 17), (14, 9)])
def test_pooling_by_matrices_equals_torchs(size):
    maps = torch.randn(2, 3, *size)
    torch.testing.assert_close(AveragePool()(maps), nn.AdaptiveAvgPool2d(7)(maps))


def test_model_json_says_what_auto_came_to(workspace):
    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    train = {"epochs": 1, "precision": "bfloat16"}
    run_to_results(workspace, params_for(experiment={"train": train}))
    (run,) = json.loads((workspace.model("one") / "model.json").read_text())["runs"]
    assert (run["device"], run["precision"]) == (choose_device("auto").type, "bfloat16")
