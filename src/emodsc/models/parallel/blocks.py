"""Convolution and attention blocks."""

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import conv2d, max_pool2d, pad, scaled_dot_product_attention

from emodsc.models.layers.cpu import Dropout

_HEADS, _HIDDEN = 4, 512


class ConvBlock(nn.Module):
    def __init__(self, channels: int, filters: int, pool: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, filters, 3, padding=1)
        self.norm = nn.BatchNorm2d(filters)
        self.pool = pool
        self.dropout = Dropout(0.3)

    def forward(self, maps: Tensor) -> Tensor:
        # Pooling first gives the same result as ReLU first, for less work.
        pooled: Tensor = self.dropout(max_pool2d(self._normalised(maps), self.pool).relu_())
        return pooled

    def _normalised(self, maps: Tensor) -> Tensor:
        normalised: Tensor = self.norm(self.conv(maps))
        return normalised


class FirstConvBlock(ConvBlock):
    """For one channel, where the maps are largest and normalising them would be most of the work.

    A filter's mean and variance follow from those of the 3 × 3 patches, so the normalisation can
    be folded into the filter. CUDA leaves the work to cuDNN.
    """

    def __init__(self, filters: int, pool: int) -> None:
        super().__init__(1, filters, pool)

    def _normalised(self, maps: Tensor) -> Tensor:
        if not self.norm.training or maps.is_cuda:
            return super()._normalised(maps)
        norm, filters = self.norm, self.conv.weight.flatten(1)
        with torch.autocast(maps.device.type, enabled=False):
            patch_mean, patch_covariance = _patch_moments(maps[:, 0].float())
            mean, variance = filters @ patch_mean, (filters @ patch_covariance * filters).sum(dim=1)
        assert self.conv.bias is not None
        assert norm.running_mean is not None
        assert norm.running_var is not None
        assert norm.momentum is not None
        with torch.no_grad():
            norm.running_mean.lerp_(mean + self.conv.bias, norm.momentum)
            norm.running_var.lerp_(variance * maps.numel() / (maps.numel() - 1), norm.momentum)
        scale = norm.weight * (variance + norm.eps).rsqrt()
        folded = self.conv.weight * scale[:, None, None, None]
        return conv2d(maps, folded, norm.bias - mean * scale, padding=1)


def _patch_moments(pictures: Tensor) -> tuple[Tensor, Tensor]:
    patches = pad(pictures, (1, 1, 1, 1)).unfold(1, 3, 1).unfold(2, 3, 1).permute(0, 3, 4, 1, 2)
    patches = patches.reshape(len(pictures), 9, -1)
    mean = patches.mean(dim=(0, 2))
    return mean, (patches @ patches.mT).mean(dim=0) / patches.shape[2] - mean.outer(mean)


class AttentionPool(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Linear(width, 1)

    def forward(self, steps: Tensor) -> Tensor:
        weights: Tensor = self.score(steps).softmax(dim=1)
        return (weights.mT @ steps)[:, 0]


class EncoderLayer(nn.Module):
    """torch's post-norm Transformer layer, whose own dropout is most of its time on a CPU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(width, _HEADS)
        self.linear1, self.linear2 = nn.Linear(width, _HIDDEN), nn.Linear(_HIDDEN, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = Dropout(0.4)

    def forward(self, steps: Tensor) -> Tensor:
        steps = self.norm1(steps + self.dropout(self._attend(steps)))
        hidden = self.dropout(self.linear1(steps).relu())
        encoded: Tensor = self.norm2(steps + self.dropout(self.linear2(hidden)))
        return encoded

    def _attend(self, steps: Tensor) -> Tensor:
        attention = self.self_attn
        projected = nn.functional.linear(steps, attention.in_proj_weight, attention.in_proj_bias)
        heads = projected.unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        if steps.is_cuda:
            mixed = _fused_attention(heads, self.dropout.p if self.training else 0)
        else:
            queries, keys, values = heads
            scores = (queries * attention.head_dim**-0.5) @ keys.mT
            mixed = self.dropout(scores.softmax(dim=-1)) @ values
        attended: Tensor = attention.out_proj(mixed.transpose(1, 2).flatten(2))
        return attended


def _fused_attention(heads: Tensor, dropout: float) -> Tensor:
    """`heads` stacks the queries, keys and values. cuDNN's kernel is left out as not repeatable."""
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        mixed = scaled_dot_product_attention(heads[0], heads[1], heads[2], dropout_p=dropout)
    if mixed.requires_grad and (mode := torch.get_deterministic_debug_mode()):
        # These kernels take their repeatable gradient only while torch is set to raise, not warn.
        mixed.register_hook(lambda _: torch.set_deterministic_debug_mode("error"))
        heads.register_hook(lambda _: torch.set_deterministic_debug_mode(mode))
    return mixed
