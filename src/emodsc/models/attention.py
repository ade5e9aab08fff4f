"""Attention over the steps of (clips, steps, width)."""

from torch import Tensor, nn

from emodsc.models.dropout import Dropout

_HEADS, _HIDDEN = 4, 512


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
        queries, keys, values = projected.unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        weights = self.dropout(((queries * attention.head_dim**-0.5) @ keys.mT).softmax(dim=-1))
        mixed: Tensor = attention.out_proj((weights @ values).transpose(1, 2).flatten(2))
        return mixed
