"""Changes to a pretrained layer, which are trained and saved apart from its own weights."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

# Adam's steps are all of one size, so scaling a change gives it a learning rate of its own.
_LOW_RANK_PACE, _WHOLE_PACE = 3, 0.05


def adapted(layer: nn.Module, rank: int | None, pace: float) -> nn.Module:
    """Return a copy that shares the layer's weights, and whose state is only the changes."""
    shared = layer.state_dict(keep_vars=True)
    copy = deepcopy(layer, {id(each): each for each in shared.values()})
    for path, weights in shared.items():
        owner, _, name = path.rpartition(".")
        delattr(copy.get_submodule(owner), name)
        copy.get_submodule(owner).register_buffer(name, weights.detach(), persistent=False)
    for name, part in list(copy.named_children()):
        if isinstance(part, nn.Linear):
            setattr(copy, name, LowRank(part, rank, pace) if rank else Whole(part, pace))
    return copy


class LowRank(nn.Module):
    """LoRA (Hu et al. 2021). It starts as no change."""

    def __init__(self, frozen: nn.Linear, rank: int, pace: float) -> None:
        super().__init__()
        self.frozen, self.scale = frozen, pace * _LOW_RANK_PACE
        self.down = nn.Linear(frozen.in_features, rank, bias=False)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, values: Tensor) -> Tensor:
        change = linear(self.down(values), self.scale * self.up)
        return change.add_(_product(values, self.frozen.weight, self.frozen.bias))


class Whole(nn.Module):
    """As it is the change that is trained, weight decay leads back to the pretrained weights."""

    def __init__(self, frozen: nn.Linear, pace: float) -> None:
        super().__init__()
        self.frozen, self.scale = frozen, pace * _WHOLE_PACE
        self.change = nn.Parameter(torch.zeros_like(frozen.weight))

    def forward(self, values: Tensor) -> Tensor:
        weight = self.frozen.weight.add(self.change, alpha=self.scale)
        return _product(values, weight, self.frozen.bias)


def _product(values: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """torch gives float32 to MKL, which on AMD's processors has half the speed of oneDNN."""
    is_plain_cpu = values.is_cpu and not torch.is_autocast_enabled("cpu")
    if is_plain_cpu and torch.backends.mkldnn.is_available():
        return linear(values.to_mkldnn(), weight, bias).to_dense()
    return linear(values, weight, bias)
