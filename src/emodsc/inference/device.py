"""Choosing where to compute, and in what precision. Importing it does not import torch."""

import logging
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emodsc.core.errors import EmodscError, first_line, suggest

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

_DEVICES = ("auto", "cpu", "cuda", "mps")
_CURE = "Update NVIDIA's driver, or install a build of torch for this card and driver"
# Of NVIDIA's cards and Jetson boards, AMD's cards, and any card under WSL.
_DRIVER_FILES = ("/dev/nvidiactl", "/dev/nvmap", "/dev/kfd", "/dev/dxg")
_CPU_INFO = Path("/proc/cpuinfo")


def device_name(wanted: str) -> str:
    """Return the type of `choose_device`, with no import of torch where it can only be `cpu`."""
    has_driver = shutil.which("nvidia-smi") or any(map(os.path.exists, _DRIVER_FILES))
    if wanted == "cpu" or (wanted == "auto" and not has_driver):
        return "cpu"
    return choose_device(wanted).type


def choose_device(wanted: str) -> "torch.device":
    """`auto` is an NVIDIA GPU on which torch can compute, and else the CPU."""
    import torch

    if wanted not in _DEVICES:
        raise EmodscError(f"`{wanted}` is not a device. {suggest(wanted, _DEVICES)}")
    if wanted == "cpu":
        return torch.device("cpu")
    if wanted == "auto":
        if not (fault := _fault_of("cuda")):
            return torch.device("cuda")
        if card := _nvidia_card():
            log.warning("Using the CPU, since torch cannot use the %s: %s. %s.", card, fault, _CURE)
        return torch.device("cpu")
    if fault := _fault_of(wanted):
        cure = _CURE if wanted == "cuda" else "Use a Mac with Apple's GPU"
        raise EmodscError(
            f"The device is {wanted}, and torch can use no such device here: {fault}. "
            f"{cure}, or set the device to `auto`."
        )
    if wanted == "mps":
        log.warning("On mps, torch can give these networks wrong gradients. Prefer `auto`.")
    return torch.device(wanted)


def _fault_of(device: str) -> str | None:
    """torch calls a card available even if it has no kernels for it, so this runs one."""
    import torch

    # Older builds repeat their matrix products only with this, which cuBLAS reads as it starts.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    try:
        torch.ones(1, device=device).item()
    except (AssertionError, RuntimeError) as error:
        return first_line(error).partition(". ")[0].rstrip(".")
    return None


def _nvidia_card() -> str | None:
    """Return the driver's name for the first card, unless the user has hidden them all."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return None
    # After an update of the driver, until the machine restarts.
    if "version mismatch" in answer.stdout:
        return "NVIDIA card"
    return None if answer.returncode else answer.stdout.partition("\n")[0]


def has_room(device: "torch.device", size: int) -> bool:
    """Whether a GPU can hold this many bytes of data, and leave most of its memory to train in."""
    import torch

    return device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] / 4


def choose_precision(device: "torch.device | str", wanted: str) -> str:
    """bfloat16 has float32's range, so it needs no loss scaling. GPUs gain from Ampere on."""
    if wanted not in ("auto", "fastest"):
        return wanted
    if str(device).startswith("cuda"):
        import torch

        gains = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        # Without these instructions torch imitates bfloat16, which is far slower than float32.
        gains = (
            wanted == "fastest" and _CPU_INFO.exists() and "avx512_bf16" in _CPU_INFO.read_text()
        )
    return "bfloat16" if gains else "float32"


def keep_recurrence_in_float32(network: "torch.nn.Module", device: "torch.device") -> None:
    """Asked for bfloat16, cuDNN's LSTM takes float16, in which unscaled gradients vanish."""
    import torch

    def in_float32(forward: Callable[..., Any], *inputs: Any, **named: Any) -> Any:
        with torch.autocast(device.type, enabled=False):
            return forward(*_as_float32(inputs), **{k: _as_float32(v) for k, v in named.items()})

    for layer in network.modules():
        if isinstance(layer, torch.nn.RNNBase):
            layer.forward = partial(in_float32, layer.forward)


def _as_float32(value: Any) -> Any:
    if hasattr(value, "float"):
        return value.float()
    return value and tuple(map(_as_float32, value))


@contextmanager
def repeatable(device: "torch.device") -> Iterator[None]:
    """Have a GPU give the same bytes each time, and not round float32 to TensorFloat-32.

    The settings are the whole process's, so the caller's are put back.
    """
    if device.type != "cuda":
        yield
        return
    import torch

    before = torch.get_deterministic_debug_mode()
    # A user's network may have an operation with no repeatable form. torch then names it.
    torch.set_deterministic_debug_mode(max(before, 1))
    try:
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_deterministic_debug_mode(before)
