"""Allowing for a speaker's voice and line, from their other clips and no labels.

A clip's evidence is two sets of logits: the probe's, and those of a head that learnt from rows
without their speaker's offset. It is taken for a class's mean, plus an offset, plus noise, all
Gaussian. The offset cannot be told without knowing which classes the other clips have, so several
situations are weighed by how well each explains those clips. Each has its own way to answer.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from emodsc.models.probe.discriminants import group_offsets

# The chance that a speaker's classes are mixed, and how far apart they may then lie.
_MIXED, _EXPRESSIVENESS = 0.1, (0.7, 1.1)
# Otherwise one class has this much more than its share.
_USUAL = 0.95
# A new source's offset, in covariances of the training speakers' and of the classes' means.
_SOURCE = 5, 0.5
# The noise's variance. Part of it is how speakers differ within a class, which one alone lacks.
_NOISES = 0.6, 1
# A speaker's clips are not independent, so any number count for at most this many.
_MOST_CLIPS = 60
_RIDGE, _LEAST_OFFSET, _STEPS = 0.4, 0.05, 8


class _Situations(NamedTuple):
    """Each field has them along its first axis, and is in deviations of their own noise."""

    log_prior: Tensor
    gain: Tensor
    """It takes whitened evidence to those units."""
    shares: Tensor
    """Of the classes."""
    means: Tensor
    offsets: Tensor
    """The covariance."""
    usual: Tensor
    """Marks the class that most clips have, if there is one."""


class Adapter(nn.Module):
    """`whitening` takes evidence to where the noise has unit variance, and the rest lies there."""

    weight: Tensor
    bias: Tensor
    whitening: Tensor
    centre: Tensor
    means: Tensor
    offsets: Tensor
    is_known: Tensor
    temperature: Tensor
    """That of its own logits, once they are centred on a speaker's."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        size = 2 * (classes - 1)
        shapes = {
            "weight": (classes, width),
            "bias": (classes,),
            "whitening": (2 * classes, size),
            "centre": (size,),
            "means": (classes, size),
            "offsets": (size, size),
            "is_known": (classes,),
            "temperature": (),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.linear(rows, self.weight, self.bias)

    def fit(self, evidence: Tensor, members: Tensor, voices: Tensor) -> None:
        """Learn from held-out evidence, and each row's weight in each class."""
        members = members.double()
        weights, sizes = members.sum(dim=1, keepdim=True), members.sum(dim=0)[:, None]
        # Logits say the same whatever is added to them all.
        contrasts = torch.linalg.eigh(torch.eye(len(sizes)).double() - 1 / len(sizes))[1][:, 1:]
        both = torch.block_diag(contrasts, contrasts)
        values = evidence.double() @ both
        offsets = group_offsets(values, members, voices)[voices]
        offsets -= (weights * offsets).sum(dim=0) / weights.sum()
        means = members.T @ (values - offsets) / sizes.clamp(min=1e-9)
        noise = _covariance(values - offsets - members / weights @ means, weights)
        noise += torch.diag(_RIDGE * noise.diagonal() + 1e-6)
        whitening = torch.linalg.cholesky(noise).inverse().T
        is_known = sizes[:, 0] > 0
        centre = means[is_known].mean(dim=0)
        self.whitening.copy_(both @ whitening)
        self.centre.copy_(centre @ whitening)
        self.means.copy_((means - centre) @ whitening * is_known[:, None])
        self.offsets.copy_(_covariance(offsets @ whitening, weights))
        self.offsets.diagonal().add_(_LEAST_OFFSET)
        self.is_known.copy_(is_known)
        logits = evidence[:, len(sizes) :].double()
        centred = logits - group_offsets(logits, members, voices)[voices]
        choices = torch.logspace(-2, 4, 61, base=2)
        fits = torch.stack([(members * (centred / each).log_softmax(1)).sum() for each in choices])
        self.temperature.copy_(choices[fits.argmax()])

    def adapted(self, evidence: Tensor, plain: Tensor) -> Tensor:
        """Return the probabilities of one speaker's clips, each given the others.

        `plain` are those without adaptation. A clip that is like most of its speaker's keeps them,
        since nothing tells a voice that sounds angry from a caller who is angry throughout.
        """
        cases = self._situations()
        joint, usual = self._chances(evidence, cases), cases.usual[:, None]
        is_mixed = ~usual.any(dim=2, keepdim=True)
        # On a new source the classes' means are not where they were, and centring needs none.
        logits = evidence[:, plain.shape[1] :].double()
        centred = (logits - (logits.sum(dim=0) - logits) / len(logits)) / self.temperature.cpu()
        unknown = self.is_known.cpu().log()
        return (
            (joint * is_mixed).sum(dim=(0, 2))[:, None] * (centred + unknown).softmax(dim=1)
            + (joint * usual).sum(dim=(0, 2))[:, None] * plain
            + (joint * ~(is_mixed | usual)).sum(dim=0)
        )

    def _chances(self, evidence: Tensor, cases: _Situations) -> Tensor:
        """Return (situations, clips, classes), which add up to 1 for each clip."""
        values = evidence.double() @ self.whitening.cpu().double() - self.centre.cpu()
        others = len(values) - 1
        worth, unit = 1 / (1 + others / _MOST_CLIPS), torch.eye(values.shape[1])
        values = values * cases.gain[:, None, None]
        chances = _classes(values, cases)
        # Each clip's terms add up, so leaving it out is a subtraction.
        residuals = values - chances @ cases.means
        fits = (chances * _log_joint(values, cases.means, cases) - chances.xlogy(chances)).sum(2)
        pull = worth * (residuals.sum(dim=1, keepdim=True) - residuals)
        doubt = (cases.offsets.inverse() + worth * others * unit).inverse()
        offsets = pull @ doubt
        explained = worth * (fits.sum(dim=1, keepdim=True) - fits) + (pull * offsets).sum(dim=2) / 2
        spread = torch.linalg.cholesky(doubt + unit)
        narrowing = spread.inverse().mT
        prior = cases.log_prior + (doubt.logdet() - cases.offsets.logdet()) / 2 - spread.logdet()
        prior += (worth * others + 1) * len(unit) * cases.gain.log()
        own = _log_joint((values - offsets) @ narrowing, cases.means @ narrowing, cases)
        logs: Tensor = own + (explained + prior[:, None])[..., None]
        return (logs - logs.logsumexp(dim=(0, 2), keepdim=True)).exp()

    def _situations(self) -> _Situations:
        means, speakers, even = (
            e.cpu().double() for e in (self.means, self.offsets, self.is_known)
        )
        even = even / (known := even.sum())
        none, alone = torch.zeros(len(even), dtype=torch.bool), torch.eye(len(even))[even > 0]
        source = _SOURCE[0] * speakers + _SOURCE[1] * means.T @ means / known
        mixes = [(_MIXED / len(_EXPRESSIVENESS), even, e * means, none) for e in _EXPRESSIVENESS]
        mixes += [
            ((1 - _MIXED) / len(alone), even.lerp(each.double(), _USUAL), means, each > 0)
            for each in alone
        ]
        cases = (
            (torch.tensor(math.log(chance)), gain, shares, placed * gain, offsets * gain**2, usual)
            for chance, shares, placed, usual in mixes
            for offsets in (speakers, source)
            for gain in torch.tensor(_NOISES).double().rsqrt()
        )
        return _Situations(*map(torch.stack, zip(*cases, strict=True)))


def _classes(values: Tensor, cases: _Situations) -> Tensor:
    """Return (situations, clips, classes) chances, found in turn with each situation's offset."""
    count, mean = 1 / (1 / values.shape[1] + 1 / _MOST_CLIPS), values.mean(dim=1, keepdim=True)
    shrinking = count * (cases.offsets.inverse() + count * torch.eye(mean.shape[2])).inverse()
    offsets = mean - cases.shares[:, None] @ cases.means
    for _ in range(_STEPS):
        chances = _log_joint(values, cases.means + offsets, cases).softmax(dim=2)
        offsets = (mean - chances.mean(dim=1, keepdim=True) @ cases.means) @ shrinking
    return chances


def _log_joint(values: Tensor, means: Tensor, cases: _Situations) -> Tensor:
    """Return (situations, clips, classes), under noise of unit variance."""
    squares = values.square().sum(dim=-1, keepdim=True) + means.square().sum(dim=2)[:, None]
    return cases.shares.clamp(min=1e-300).log()[:, None] + values @ means.mT - squares / 2


def _covariance(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).T @ values / weights.sum()
