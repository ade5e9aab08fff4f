"""One ONNX graph from samples to answers, traced from the code that training runs.

A trace has no loops, so three are joined: cutting a clip into windows, hearing one, and answering.
"""

import json
from collections.abc import Sequence
from copy import deepcopy
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from onnx import ModelProto, compose, helper
from torch import Tensor, nn
from torch.nn.functional import conv1d, pad

from emodsc.audio.resample import narrowed, resample
from emodsc.audio.trim import Trim
from emodsc.core.errors import EmodscError
from emodsc.features.embedding import Embedding
from emodsc.features.encoders.int8 import ZERO, Int8Linear
from emodsc.features.encoders.states import LONGEST, moments, window_sums, windows
from emodsc.features.encoders.whisper import RATE
from emodsc.features.registry import FEATURES
from emodsc.inference.model import TrainedModel
from emodsc.inference.onnx_trace import trace

_TAPS_A_SIDE = 256
# ONNX's format holds 2 GiB. The rest is for the graph.
_MOST_BYTES = 2.1e9


def audio_graph(model: TrainedModel, networks: Sequence[nn.Module]) -> ModelProto:
    """Each of `networks` gives answers for a batch of rows, and they are averaged."""
    (feature, *others), output = model.features, model.saved.task.output
    if others or type(feature) is not Embedding:
        raise EmodscError(
            f"--audio is for a model on `embedding` alone, and {model.folder} takes "
            f"{', '.join(map(FEATURES.name, model.features))}. Without it, the networks are "
            "exported, and you compute their features."
        )
    cut = _Cut(model.trim, model.saved.sample_rate or RATE)
    hear, answer = _Hear(feature.network("cpu")), _Answer(networks)
    weights = (each for part in (hear, answer) for each in part.state_dict().values())
    if (size := sum(each.nbytes for each in weights)) > _MOST_BYTES:
        raise EmodscError(
            f"{model.folder} and its encoder take {size / 1e9:.1f} GB, and one ONNX file holds 2. "
            "Train it with Whisper's `precision: int8`, or with a lower `depth`."
        )
    layers, _, width = model.saved.predicting[0].shapes[0]
    sums = torch.ones(2, layers, 3, width, dtype=torch.float64)
    parts = [
        trace(cut, [torch.rand(3 * LONGEST + 1)], ["audio"], ["trimmed", "sizes"], "samples"),
        trace(hear, [torch.rand(RATE + 1)], ["window"], ["window_sums"], "length"),
        trace(answer, [sums], ["sums"], [output, "embedding"], "windows"),
    ]
    for name, part in zip(("cut/", "hear/", "answer/"), parts, strict=True):
        compose.add_prefix(part, name, rename_inputs=False, rename_outputs=False, inplace=True)
    whole, names = _joined(*parts), {"classes": model.classes, "targets": model.targets}
    helper.set_model_props(whole, {key: json.dumps(each) for key, each in names.items() if each})
    return whole


def _joined(cut: ModelProto, hear: ModelProto, answer: ModelProto) -> ModelProto:
    body = helper.make_graph(hear.graph.node, "hear", hear.graph.input, hear.graph.output)
    nodes = [
        *cut.graph.node,
        helper.make_node("SplitToSequence", ["trimmed", "sizes"], ["windows"]),
        helper.make_node("SequenceMap", ["windows"], ["each_sums"], body=body),
        helper.make_node("ConcatFromSequence", ["each_sums"], ["sums"], axis=0),
        *answer.graph.node,
    ]
    # Outside the loop, since a runtime copies its body while loading.
    weights = [each for part in (cut, hear, answer) for each in part.graph.initializer]
    graph = helper.make_graph(nodes, "emodsc", cut.graph.input, answer.graph.output, weights)
    return helper.make_model(graph, ir_version=hear.ir_version, opset_imports=hear.opset_import)


def _chunk_sums(samples: Tensor, size: int) -> Tensor:
    chunks = (samples.shape[0] + size - 1) // size
    return pad(samples, (0, chunks * size - samples.shape[0])).view(chunks, size).sum(dim=1)


TORCH = SimpleNamespace(
    arange=torch.arange,
    concatenate=torch.cat,
    minimum=torch.minimum,
    maximum=torch.maximum,
    where=torch.where,
    sort=lambda values: values.sort().values,
    chunk_sums=_chunk_sums,
    chunk_power=lambda x, size: _chunk_sums(x * x, size) / _chunk_sums(torch.ones_like(x), size),
    may_be=lambda _: True,
)


class _Cut(nn.Module):
    def __init__(self, trim: Trim, known_hz: int) -> None:
        super().__init__()
        self.trim = trim
        self.taps = nn.Buffer(_narrowing(known_hz)) if known_hz < RATE else None

    def forward(self, audio: Any) -> tuple[Tensor, Tensor]:
        if self.taps is not None:
            audio = conv1d(audio[None, None], self.taps[None, None], padding=_TAPS_A_SIDE)[0, 0]
        trimmed: Any = self.trim.apply(audio, RATE, TORCH)
        return windows(trimmed)


def _narrowing(known_hz: int) -> Tensor:
    """Going down to a model's rate and up to the encoder's is a filter. An impulse shows it."""
    impulse = np.zeros(2 * RATE, np.float32)
    impulse[RATE] = 1
    response = resample(narrowed(impulse, RATE, known_hz), known_hz, RATE)
    return torch.tensor(response[RATE - _TAPS_A_SIDE : RATE + _TAPS_A_SIDE + 1])


class _Integers(Int8Linear):
    """The same products, as the ONNX operator that runtimes have a fast kernel for."""

    def __init__(self, layer: Int8Linear) -> None:
        super().__init__(0, 0)
        self.weight, self.scales, self.bias = layer.weight.T.contiguous(), layer.scales, layer.bias

    def products(self, codes: Tensor) -> Tensor:
        inputs = [codes, self.weight, torch.tensor(ZERO, dtype=torch.uint8)]
        shape = [*codes.shape[:-1], self.weight.shape[1]]
        sums = torch.onnx.ops.symbolic("MatMulInteger", inputs, dtype=torch.int32, shape=shape)
        return sums.float() * self.scales


class _Hear(nn.Module):
    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        layers = (each for each in encoder.modules() if isinstance(each, Int8Linear))
        # Other models share the encoder, so its layers are replaced in a copy.
        self.encoder = deepcopy(encoder, {id(each): _Integers(each) for each in layers})

    def forward(self, window: Tensor) -> Tensor:
        return window_sums(self.encoder, [window], "cpu")


class _Answer(nn.Module):
    def __init__(self, networks: Sequence[nn.Module]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)

    def forward(self, sums: Tensor) -> tuple[Tensor, Tensor]:
        row = moments(sums.sum(dim=0))
        return torch.cat([network(row[None]) for network in self.networks]).mean(dim=0), row
