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
    if not present[wanted]:
        raise EmodscError(
            f"`train.device` is {wanted}, and torch finds no such device here. "
            "Install a build of torch that supports it, or set `device: auto`."
        )
    return torch.device(wanted)
