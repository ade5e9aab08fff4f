"""Tracing a torch module into an ONNX graph."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from onnx import ModelProto, numpy_helper
from onnxscript import opset20
from torch import Tensor, nn

# Its signatures do not allow for the plain lists and arrays that it takes.
op: Any = opset20


def trace(
    module: nn.Module, examples: Sequence[Tensor], inputs: list[str], outputs: list[str], axis: str
) -> ModelProto:
    """The first dimension of each input may have any size, and is called `axis`."""
    for name in ("torch.onnx", "onnxscript"):
        logging.getLogger(name).setLevel(logging.ERROR)
    sizes: Any = torch.export.ShapesCollection()
    for example in examples:
        sizes[example] = {0: torch.export.Dim.DYNAMIC}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        traced = torch.export.export(
            module.eval(), tuple(examples), dynamic_shapes=sizes, strict=False
        )
        program = torch.onnx.export(
            traced,
            input_names=inputs,
            output_names=outputs,
            opset_version=op.version,
            custom_translation_table={torch.ops.aten.stft.default: _stft},
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    shapes: list[Any] = [each.shape for each in program.model.graph.inputs]
    program.rename_axes({shape[0]: axis for shape in shapes})
    for node in program.model.graph.all_nodes():
        # Stack traces, which name this machine's folders.
        node.metadata_props.clear()
    return program.model_proto


def _stft(
    samples: Any,
    n_fft: int,
    hop_length: int,
    win_length: int | None = None,
    window: Any = None,
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
) -> Any:
    """Whisper's, as a convolution. onnxruntime's own is slow and coarse for 400 samples."""
    waves = np.fft.rfft(np.eye(n_fft)).T
    kernels = np.stack([waves.real, waves.imag], axis=1).reshape(-1, 1, n_fft).astype(np.float32)
    windowed = op.Mul(op.Constant(value=numpy_helper.from_array(kernels)), window)
    parts = op.Conv(op.Reshape(samples, [1, 1, -1]), windowed, strides=[hop_length])
    return op.Transpose(op.Reshape(parts, [len(waves), 2, -1]), perm=[0, 2, 1])
