"""A linear layer that multiplies 8-bit integers, which a CPU does two to four times as fast."""

import platform
from typing import Self

import torch
from torch import Tensor, nn

_HAS_KERNEL = torch.backends.mkldnn.is_available() and platform.machine() == "x86_64"
_TOP, ZERO = 127, 128


class Int8Linear(nn.Module):
    """Each frame has a scale of its own, so that none depends on the others of its batch."""

    weight: Tensor
    scales: Tensor
    offsets: Tensor
    """They take out what `ZERO` adds to the products."""
    bias: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.empty(outputs, inputs, dtype=torch.int8))
        for name in ("scales", "offsets", "bias"):
            self.register_buffer(name, torch.empty(outputs))
        self._packed: tuple[Tensor, Tensor] | None = None

    @classmethod
    def of(cls, linear: nn.Linear) -> Self:
        made, weight = cls(linear.in_features, linear.out_features), linear.weight
        # Without VNNI, a CPU adds each two neighbouring products in 16 bits, which must hold them.
        pairs = (weight[:, ::2] + weight[:, 1::2]).abs().amax(dim=1)
        made.scales = pairs.maximum(weight.abs().amax(dim=1)).clamp(min=1e-20) / _TOP
        codes = (weight / made.scales[:, None]).round()
        made.weight, made.bias = codes.to(torch.int8), linear.bias.data
        made.offsets = -ZERO * codes.sum(dim=1) * made.scales
        return made

    def forward(self, values: Tensor) -> Tensor:
        reach = values.amax(dim=-1, keepdim=True).maximum(-values.amin(dim=-1, keepdim=True))
        step = reach.clamp(min=1e-20) / _TOP
        # The cast rounds down.
        codes = (values * step.reciprocal()).add_(ZERO + 0.5).to(torch.uint8)
        return self.products(codes).mul_(step).add_(self.bias)

    def products(self, codes: Tensor) -> Tensor:
        if not (_HAS_KERNEL and codes.is_cpu):
            return (codes.float() - ZERO) @ self.weight.float().T * self.scales
        if self._packed is None:
            zeros = torch.zeros(len(self.weight), dtype=torch.int64)
            self._packed = torch.ops.onednn.qlinear_prepack(self.weight, None), zeros
        packed, zeros = self._packed
        products: Tensor = torch.ops.onednn.qlinear_pointwise(
            codes,
            1,
            0,
            packed,
            self.scales,
            zeros,
            self.offsets,
            1,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return products


def even_out(norm: nn.LayerNorm, linear: nn.Linear, states: Tensor) -> None:
    """Centre the norm's channels on these states, and move half of their range into `linear`.

    The two then compute what they did, but a few large channels no longer take all 8 bits.
    """
    values = norm(states)
    mean = values.mean(dim=0)
    spread, weight = values.std(dim=0), linear.weight.square().mean(dim=0).sqrt()
    factor = ((spread + spread.mean() / 10) / (weight + weight.mean() / 10)).sqrt()
    linear.bias.add_(linear.weight @ mean)
    linear.weight.mul_(factor)
    norm.weight.div_(factor)
    norm.bias.sub_(mean).div_(factor)
