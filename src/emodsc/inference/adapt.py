"""A network's answers for clips, adapted to their speakers where it has an adapter."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from torch import Tensor, nn

from emodsc.tasks.base import Task


def can_adapt(network: nn.Module) -> bool:
    return getattr(network, "adapter", None) is not None


class WithEvidence(nn.Module):
    """Gives a network's outputs, and after them whatever else its adapter needs."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network: Any = network

    def forward(self, *inputs: Any) -> Tensor:
        run = self.network.evidence if can_adapt(self.network) else self.network
        evidence: Tensor = run(*inputs)
        return evidence


def decoded(
    network: Any,
    task: Task,
    temperature: float,
    evidence: Tensor,
    speakers: Sequence[Hashable] = (),
    allowed: Tensor | None = None,
) -> Tensor:
    """Each row is adapted to the others of its speaker, unless that is None.

    A class that is not `allowed` gets no probability, though the other rows may still have it.
    """
    outputs = evidence[:, : len(task.names)]
    ruled_out = 0 if allowed is None else allowed.float().log()
    answers, places = task.decode(outputs + ruled_out, temperature), defaultdict(list)
    for place, speaker in enumerate(speakers if can_adapt(network) else ()):
        places[speaker].append(place)
    for speaker, own in places.items():
        if speaker is not None and len(own) > 1:
            plain = task.decode(outputs[own].double(), temperature)
            logs = network.adapter.adapted(evidence[own], plain).clamp(min=1e-300).log()
            answers[own] = (logs + ruled_out).softmax(dim=1).float()
    return answers
