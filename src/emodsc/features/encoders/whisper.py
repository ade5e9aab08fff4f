"""Whisper's encoder, run on a clip's own frames and not on 30 s that are mostly padding."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, scaled_dot_product_attention

from emodsc.features.mel_bands import mel_bank

RATE, POSITIONS = 16_000, 1500
_WINDOW, _HOP = 400, 160
STRIDE = 2 * _HOP
"""The samples of one frame of states."""
# The padding next to a clip is computed with it. Few lengths mean few kernels to compile.
_TAIL, _MULTIPLE = 8, 8


class Sizes(NamedTuple):
    bands: int
    width: int
    heads: int
    inner: int
    layers: int


class Layer(nn.Module):
    """`keys` and `values` stand for the padding, and `biases` give each the weight of many."""

    keys: Tensor
    values: Tensor
    biases: Tensor

    def __init__(self, sizes: Sizes, kept: int, linear: type[nn.Module]) -> None:
        super().__init__()
        width, self.heads = sizes.width, sizes.heads
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = linear(width, 3 * width), linear(width, width)
        self.up, self.down = linear(width, sizes.inner), linear(sizes.inner, width)
        for name in ("keys", "values"):
            self.register_buffer(name, torch.empty(self.heads, kept, width // self.heads))
        self.register_buffer("biases", torch.empty(self.heads, kept))

    def split(self, states: Tensor) -> tuple[Tensor, ...]:
        """Return queries, keys and values, each (clips, heads, frames, head's width)."""
        joined: Tensor = self.qkv(self.attention_norm(states)).unflatten(2, (3, self.heads, -1))
        return joined.permute(2, 0, 3, 1, 4).unbind()

    def forward(self, states: Tensor, frames: Tensor) -> Tensor:
        """`states` are (clips, most frames, width), and `frames` counts each clip's own."""
        queries, keys, values = self.split(states)
        clips, longest = states.shape[0], states.shape[1]
        own = _is_own(frames, longest).log()[:, None].expand(-1, self.heads, -1)
        rest = (1 - frames / POSITIONS).clamp(min=1e-30).log()[:, None, None]
        heard = scaled_dot_product_attention(
            queries,
            torch.cat([keys, self.keys.expand(clips, -1, -1, -1)], dim=2),
            torch.cat([values, self.values.expand(clips, -1, -1, -1)], dim=2),
            torch.cat([own, self.biases + rest], dim=2)[:, :, None],
        )
        states = states + self.out(heard.transpose(1, 2).flatten(2))
        following: Tensor = states + self.down(gelu(self.up(self.feed_norm(states))))
        return following


class Whisper(nn.Module):
    positions: Tensor

    def __init__(self, sizes: Sizes, kept: int = 0, linear: type[nn.Module] = nn.Linear) -> None:
        """`kept` keys stand for the padding in each head. With none, a clip is heard alone."""
        super().__init__()
        self.sizes, self.is_padded = sizes, kept > 0
        self.conv1 = nn.Conv1d(sizes.bands, sizes.width, 3, padding=1)
        self.conv2 = nn.Conv1d(sizes.width, sizes.width, 3, stride=2, padding=1)
        self.layers = nn.ModuleList(Layer(sizes, kept, linear) for _ in range(sizes.layers))
        self.register_buffer("positions", torch.empty(POSITIONS, sizes.width))
        bank = torch.from_numpy(mel_bank(RATE, _WINDOW, sizes.bands))
        self.bank, self.window = (
            nn.Buffer(each, persistent=False)
            for each in (bank, torch.hann_window(_WINDOW, device="cpu"))
        )

    def mel(self, samples: Tensor) -> tuple[Tensor, int]:
        """Return (bands, 2 × frames) of a clip and its tail, and how many frames are the clip's."""
        length = samples.shape[0]
        own = (length // _HOP + 1) // 2
        if self.is_padded:
            frames = (own + _TAIL + _MULTIPLE - 1) // _MULTIPLE * _MULTIPLE
            samples = pad(samples, (0, torch.sym_min(frames, POSITIONS) * STRIDE - length))
        spectrum = torch.stft(samples, _WINDOW, _HOP, window=self.window, return_complex=True)
        power = torch.view_as_real(spectrum)[:, :-1].square().sum(dim=2)
        logs = (self.bank @ power).clamp(min=1e-10).log10()
        return (logs.maximum(logs.max() - 8) + 4) / 4, own

    def forward(self, mels: Tensor, lengths: Tensor) -> Iterator[Tensor]:
        """Yield the layers' input, then each one's states, all (clips, most frames, width).

        `mels` are filled up with zeros after each clip's own `lengths`.
        """
        states = gelu(self.conv1(mels)) * _is_own(lengths, mels.shape[2])[:, None]
        states = gelu(self.conv2(states)).mT.contiguous()
        yield states
        states = states + self.positions[: states.shape[1]]
        for layer in self.layers:
            yield (states := layer(states, (lengths + 1) // 2))


def _is_own(lengths: Tensor, longest: int) -> Tensor:
    return (torch.arange(longest, device=lengths.device) < lengths[:, None]).float()
