"""Choosing where to compute."""

import torch

from emodsc.errors import EmodscError


def choose_device(wanted: str) -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if wanted == "auto":
        wanted = next(name for name in present if present[name])
    if not present.get(wanted):
        raise EmodscError(
            f"`train.device` is {wanted}, and torch finds no such device here. "
            "Install a build of torch that supports it, or set `device: auto`."
        )
    return torch.device(wanted)


def has_room(device: torch.device, size: int) -> bool:
    """Whether a GPU can hold this many bytes of data, and leave most of its memory to train in."""
    return device.type == "cuda" and size < torch.cuda.mem_get_info(device)[0] / 4


def mixed_precision(device: torch.device, precision: str) -> torch.autocast:
    """bfloat16 has float32's range, so it needs no loss scaling. GPUs gain from Ampere on."""
    gains = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    wanted = precision == "bfloat16" or (precision == "auto" and gains)
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted)
