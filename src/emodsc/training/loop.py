"""The one training loop."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from emodsc.errors import EmodscError
from emodsc.training.rows import Examples
from emodsc.training.settings import Training

Epoch = dict[str, float]
_PREDICTION_BATCH = 128


class Fitted(NamedTuple):
    weights: dict[str, Tensor]
    epoch: int
    history: list[Epoch]


def fit(
    network: nn.Module,
    train: Examples,
    validation: Examples,
    settings: Training,
    *,
    class_weights: Tensor | None,
    device: torch.device,
    after_epoch: Callable[[Epoch], None],
) -> Fitted:
    """Return the weights of the best epoch on `validation`, or of the last if that is empty."""
    if fit_inputs := getattr(network, "fit_inputs", None):
        fit_inputs(*(each[train.places] for each in train.inputs))
    network.to(device)
    loss = nn.CrossEntropyLoss(class_weights).to(device)
    # Keras's epsilon, as the papers' learning rates assume.
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate, eps=1e-7, fused=True)
    history: list[Epoch] = []
    best_score, best_epoch, best_weights = (-math.inf, -math.inf), 0, {}
    for number in range(1, settings.epochs + 1):
        network.train()
        total = torch.zeros((), device=device)
        for chosen in torch.randperm(len(train)).split(settings.batch_size):
            error = loss(network(*train.batch(chosen, device)), train.labels[chosen].to(device))
            optimiser.zero_grad()
            error.backward()
            optimiser.step()
            total += error.detach() * len(chosen)
        epoch = {"epoch": number, "train_loss": total.item() / len(train)}
        if len(validation):
            epoch |= _validate(network, validation, device)
        if not all(map(math.isfinite, epoch.values())):
            raise EmodscError(f"The loss is not finite in epoch {number}. Lower `learning_rate`.")
        history.append(epoch)
        after_epoch(epoch)
        if (score := _score(epoch, settings.monitor)) > best_score:
            best_score, best_epoch = score, number
            best_weights = {
                name: value.to("cpu", copy=True).contiguous()
                for name, value in network.state_dict().items()
            }
        elif settings.patience and number - best_epoch >= settings.patience:
            break
    return Fitted(best_weights, best_epoch, history)


def _score(epoch: Epoch, monitor: str) -> tuple[float, float]:
    if "validation_loss" not in epoch:
        return epoch["epoch"], 0
    # UAR moves in steps on a small set, so the loss breaks its ties.
    return epoch["validation_uar"] if monitor == "uar" else 0, -epoch["validation_loss"]


def _validate(network: nn.Module, validation: Examples, device: torch.device) -> Epoch:
    logits, labels = predict(network, validation, device), validation.labels
    right = (logits.argmax(dim=1) == labels).double()
    recalls = labels.bincount(right) / labels.bincount()
    return {
        "validation_loss": cross_entropy(logits, labels).item(),
        "validation_uar": recalls.nanmean().item(),
    }


@torch.no_grad()
def predict(network: nn.Module, examples: Examples, device: torch.device) -> Tensor:
    """Return logits on the CPU, shape (examples, classes)."""
    network.eval()
    batches = torch.arange(len(examples)).split(_PREDICTION_BATCH)
    return torch.cat([network(*examples.batch(chosen, device)) for chosen in batches]).cpu()


def inverse_frequencies(labels: Tensor, classes: int) -> Tensor:
    """Return the weights with which each class counts the same in the loss."""
    return len(labels) / (classes * labels.bincount(minlength=classes).clamp(min=1))
