"""Batch normalisation's statistics, taken from the network as it will predict."""

from collections.abc import Callable, Iterable, Sequence

from torch import Tensor, nn

from emodsc.models.layers.frames import Frames

_CLIPS = 128


def settle_norms(
    network: nn.Module,
    batches: Iterable[Sequence[Tensor | Frames]],
    forward: Callable[..., object],
) -> None:
    """Replace the running averages by those of the first batches, with dropout off.

    Those from training lag behind the weights, and are widened by any dropout before the layer.
    """
    network.eval()
    norms = [m for m in network.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)]
    seen = 0
    for batch in batches if norms else ():
        clips = len(batch[0].lengths if isinstance(batch[0], Frames) else batch[0])
        seen += clips
        for norm in norms:
            norm.train().momentum = clips / seen
        forward(*batch)
        if seen >= _CLIPS:
            break
    network.eval()
