"""The one number by which logits are divided to make their probabilities honest."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """Return the temperature with the lowest loss, between 1/4 and 16."""
    # Bounded, since a small validation set with no mistakes would drive it to zero.
    choices = torch.logspace(-2, 4, 121, base=2).tolist()
    return float(min(choices, key=lambda each: cross_entropy(logits / each, labels).item()))
