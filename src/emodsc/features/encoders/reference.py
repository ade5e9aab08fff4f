"""One generated clip, padded to 30 s as Whisper was trained, from which all clips borrow.

Much of a frame's attention goes to the padding, and the upper layers break down without it. Its
keys and values hardly depend on the clip, and they are so alike that a few stand for all.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from emodsc.audio.generated import syllables
from emodsc.features.encoders.int8 import Int8Linear, even_out
from emodsc.features.encoders.whisper import POSITIONS, STRIDE, Layer, Whisper

KEPT = 16
# The padding from here on lies beyond the tail that is computed with a clip.
_FIRST = 60


@torch.no_grad()
def prepare(network: Whisper, *, padded: bool, int8: bool) -> None:
    """Give the layers of a plain network the padding's keys, and 8-bit weights."""
    clip = torch.from_numpy(syllables())
    spoken = len(clip) // STRIDE
    mel, _ = network.mel(pad(clip, (0, POSITIONS * STRIDE - len(clip))) if padded else clip)
    states = next(network(mel[None], torch.tensor([mel.shape[1]])))
    states = states + network.positions[: states.shape[1]]
    for layer in network.layers:
        assert isinstance(layer, Layer)
        states = _prepare(layer, states, spoken, padded, int8)


def _prepare(layer: Layer, states: Tensor, spoken: int, padded: bool, int8: bool) -> Tensor:
    """Return the states that the layer gave before it was changed."""
    fed: list[Tensor] = []
    with layer.feed_norm.register_forward_pre_hook(lambda _, inputs: fed.extend(inputs)):
        following: Tensor = layer(states, torch.tensor([states.shape[1]]))
    if padded:
        queries, keys, values = (each[0] for each in layer.split(states))
        layer.keys, layer.values, layer.biases = _merged(queries[:, :spoken], keys, values)
    if int8:
        assert isinstance(layer.qkv, nn.Linear)
        assert isinstance(layer.up, nn.Linear)
        even_out(layer.attention_norm, layer.qkv, states[0, :spoken])
        even_out(layer.feed_norm, layer.up, fed[0][0, :spoken])
        for name in ("qkv", "out", "up", "down"):
            setattr(layer, name, Int8Linear.of(getattr(layer, name)))
    return following


def _merged(queries: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Average each stretch of the padding by the attention that it gets, which its bias keeps."""
    queries = queries / math.sqrt(queries.shape[2])
    totals = (queries @ keys.mT).logsumexp(dim=2, keepdim=True)

    def log_attention(to: Tensor) -> Tensor:
        return (queries @ to.mT - totals).logsumexp(dim=1)

    logs = log_attention(keys[:, _FIRST:]).unflatten(1, (KEPT, -1))
    merged_keys, merged_values = (
        (logs.softmax(dim=2)[..., None] * each[:, _FIRST:].unflatten(1, (KEPT, -1))).sum(dim=2)
        for each in (keys, values)
    )
    # A layer scales them by the share of the 30 s that its clip leaves.
    biases = logs.logsumexp(dim=2) - log_attention(merged_keys) - math.log(1 - _FIRST / POSITIONS)
    return merged_keys, merged_values, biases
