"""Exporting a model's networks to ONNX, each checked against torch."""

import logging
import shutil
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from emodsc.core.errors import EmodscError, require_extra
from emodsc.core.files import replacing
from emodsc.inference.model import load_model
from emodsc.models.card import USAGE
from emodsc.models.registry import MODELS
from emodsc.tasks.base import Task

_TOLERANCE = 1e-4
_USAGE = (
    "Run each `.onnx` file with onnxruntime, and average their `{}`. The inputs, "
    "`input0` and on, are batches of the features that `model.json` gives under `inputs`."
)


class Calibrated(nn.Module):
    def __init__(self, network: nn.Module, task: Task, temperature: float) -> None:
        super().__init__()
        self.network, self.task, self.temperature = network, task, temperature

    def forward(self, inputs: list[Tensor]) -> Tensor:
        return self.task.decode(self.network(*inputs), self.temperature)


def export_onnx(folder: Path, out: Path) -> int:
    """Write a file from features to answers for each network, and return their number."""
    require_extra("onnx", "onnxscript")
    if out.exists():
        raise EmodscError(f"{out} exists. Choose a new folder.")
    model = load_model(folder, device="cpu")
    saved = model.saved
    takes_any_length = any(each.series for each in model.features) and not saved.runs[0].frames
    if takes_any_length or not MODELS.create(saved.runs[0].model).has_onnx_form:
        raise EmodscError(
            f"{saved.runs[0].model['model']} works on its inputs in Python, "
            "so it has no ONNX form. Use `emodsc.load_model`."
        )
    with replacing(out) as temporary:
        temporary.mkdir()
        for network, run in zip(model.networks, saved.predicting, strict=True):
            path = (temporary / Path(run.weights).name).with_suffix(".onnx")
            export_network(
                Calibrated(network, saved.task, run.temperature).eval(), run.shapes, path
            )
        shutil.copyfile(folder / "model.json", temporary / "model.json")
        card = (folder / "README.md").read_text(encoding="utf-8")
        (temporary / "README.md").write_text(
            card.replace(USAGE, _USAGE.format(saved.task.output)), encoding="utf-8"
        )
    return len(saved.predicting)


def export_network(network: Calibrated, shapes: list[list[int]], path: Path) -> None:
    import onnxruntime

    names = [f"input{place}" for place in range(len(shapes))]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            ([torch.rand(2, *shape) for shape in shapes],),
            path,
            input_names=names,
            output_names=[network.task.output],
            dynamic_shapes=([{0: torch.export.Dim("clips")}] * len(shapes),),
            dynamo=True,
            external_data=False,
            verbose=False,
        )
    inputs = [torch.rand(3, *shape) for shape in shapes]
    feed = {name: each.numpy() for name, each in zip(names, inputs, strict=True)}
    (found,) = onnxruntime.InferenceSession(path).run(None, feed)
    with torch.no_grad():
        expected = network(inputs).numpy()
    error = np.abs(found - expected).max() / max(1, np.abs(expected).max())
    if not error <= _TOLERANCE:
        raise EmodscError(f"The exported network differs from torch's by {error:.2g}.")
