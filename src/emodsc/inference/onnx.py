"""Exporting a model to ONNX: its networks, or all from samples to answers. Each file is checked."""

import shutil
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from emodsc.audio.generated import RATE, syllables
from emodsc.audio.resample import narrowed
from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError, require_extra
from emodsc.core.files import replacing
from emodsc.inference.model import TrainedModel, load_model
from emodsc.models.card import USAGE
from emodsc.models.registry import MODELS
from emodsc.store.rows import Views
from emodsc.tasks.base import Task

_TOLERANCE = 1e-4
# Of an embedding's length, in float32, and in 8 bits or behind a filter.
_SHARE, _COARSE_SHARE = 1e-3, 0.05
_USAGE = (
    "Run each `.onnx` file with onnxruntime, and average their `{}`. The inputs, "
    "`input0` and on, are batches of the features that `model.json` gives under `inputs`."
)
_AUDIO_USAGE = (
    "Run `model.onnx` with onnxruntime. Its input, `audio`, is one utterance: mono float32 at "
    "16 kHz, with full scale at 1. Its first output, `{}`, is in the order above."
)


class Calibrated(nn.Module):
    def __init__(self, network: nn.Module, task: Task, temperature: float) -> None:
        super().__init__()
        self.network, self.task, self.temperature = network, task, temperature

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.task.decode(self.network(*inputs), self.temperature)


def export_onnx(name: str | PathLike[str], out: Path, *, audio: bool = False) -> int:
    """Write a file for each network, or with `audio` one for all. Return the networks' number."""
    require_extra("onnx", "onnxscript")
    if out.exists():
        raise EmodscError(f"{out} exists. Choose a new folder.")
    model = load_model(name, device="cpu")
    saved = model.saved
    takes_any_length = any(each.series for each in model.features) and not saved.runs[0].frames
    if takes_any_length or not MODELS.create(saved.runs[0].model).has_onnx_form:
        raise EmodscError(
            f"{saved.runs[0].model['model']} works on its inputs in Python, "
            "so it has no ONNX form. Use `emodsc.load_model`."
        )
    networks = [
        Calibrated(network, saved.task, run.temperature)
        for network, run in zip(model.networks, saved.predicting, strict=True)
    ]
    with replacing(out) as temporary:
        temporary.mkdir()
        if audio:
            export_audio(model, networks, temporary / "model.onnx")
        else:
            for network, run in zip(networks, saved.predicting, strict=True):
                path = (temporary / Path(run.weights).name).with_suffix(".onnx")
                export_network(network, run.shapes, path)
        shutil.copyfile(model.folder / "model.json", temporary / "model.json")
        card = (model.folder / "README.md").read_text(encoding="utf-8")
        usage = (_AUDIO_USAGE if audio else _USAGE).format(saved.task.output)
        (temporary / "README.md").write_text(card.replace(USAGE, usage), encoding="utf-8")
    return len(networks)


def export_network(network: Calibrated, shapes: list[list[int]], path: Path) -> None:
    from emodsc.inference.onnx_trace import trace

    names = [f"input{place}" for place in range(len(shapes))]
    examples = [torch.rand(2, *shape) for shape in shapes]
    graph = trace(network, examples, names, [network.task.output], "clips")
    path.write_bytes(graph.SerializeToString())
    inputs = [torch.rand(3, *shape) for shape in shapes]
    feed = {name: each.numpy() for name, each in zip(names, inputs, strict=True)}
    (found,) = _session(path).run(None, feed)
    with torch.no_grad():
        _require_close(found, network(*inputs).numpy())


def export_audio(model: TrainedModel, networks: Sequence[Calibrated], path: Path) -> None:
    from emodsc.inference.onnx_audio import audio_graph

    path.write_bytes(audio_graph(model, networks).SerializeToString())
    session, one = _session(path), syllables()
    (feature,), rate = model.features, min(model.saved.sample_rate or RATE, RATE)
    tolerance = _COARSE_SHARE if feature.is_coarse or rate < RATE else _SHARE
    # Cut off; quiet; off centre amid silence; too long for one window.
    clips = (one[2000:9000], one / 30, np.pad(one, RATE) + 0.02, np.tile(one, 31))
    for clip in (each.astype(np.float32) for each in clips):
        answer, row = session.run(None, {"audio": clip})
        expected, _ = Views(narrowed(clip, RATE, rate), rate, model.trim).row(feature)
        _require(np.linalg.norm(row - expected) / np.linalg.norm(expected), tolerance)
        # From the file's own row, since 8 bits turn a float's last digit into 0.01 of probability.
        _require_close(answer, model.predict_parts([[[row]]])[0])


def _session(path: Path) -> Any:
    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


def _require_close(found: Floats, expected: Floats) -> None:
    _require(np.abs(found - expected).max() / max(1, np.abs(expected).max()), _TOLERANCE)


def _require(error: Any, tolerance: float) -> None:
    if not error <= tolerance:
        raise EmodscError(
            f"The exported file differs from the model by {error:.2g}, so it is not kept. Use the "
            "versions of torch, onnxscript and onnxruntime in emodsc's requirements.lock."
        )
