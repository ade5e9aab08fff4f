"""The one training loop."""

import logging
import math
import pickle
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from emodsc.core.errors import EmodscError
from emodsc.core.files import replacing
from emodsc.core.hashing import rank
from emodsc.inference.batches import Batch, Examples, Passes, loaded
from emodsc.inference.device import choose_precision, keep_recurrence_in_float32, repeatable
from emodsc.inference.predict import predict
from emodsc.models.layers.standardise import moments
from emodsc.models.saved import Epoch
from emodsc.tasks.base import Task
from emodsc.training.memory import memory_kept
from emodsc.training.settings import Training

log = logging.getLogger(__name__)

EVERY_S = 10.0


class Checkpoint:
    """The state of an unfinished training."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._saved = time.monotonic()

    def load(self) -> dict[str, Any]:
        """One that is missing or damaged is empty: training again gives the same result."""
        try:
            return dict(torch.load(self._path, "cpu", weights_only=True))
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
            return {}

    def is_due(self) -> bool:
        return time.monotonic() - self._saved >= EVERY_S

    def save(self, state: dict[str, Any]) -> None:
        try:
            with replacing(self._path) as temporary, temporary.open("wb") as file:
                torch.save(state, file)
        except FileNotFoundError:
            # Another workspace has finished the same training, and cleared the folder.
            return
        self._saved = time.monotonic()


class Diverged(EmodscError):
    pass


@dataclass
class Fitted:
    """The weights of the best epoch on validation, or of the last if there is no validation."""

    weights: dict[str, Tensor] = field(default_factory=dict)
    history: list[Epoch] = field(default_factory=list)
    parameters: int = 0
    temperature: float = 1.0
    chosen: dict[str, Any] = field(default_factory=dict)
    """What a solved model chose for itself."""
    validation_weights: dict[str, Tensor] = field(default_factory=dict)
    """If `weights` have learnt from the validation clips, those from before."""
    device: str = "cpu"
    precision: str = "float32"

    def best(self, measure: str) -> Epoch:
        return max(self.history, key=partial(merit, measure=measure))


def merit(epoch: Epoch, measure: str) -> tuple[float, float]:
    if "validation_loss" not in epoch:
        return epoch["epoch"], 0
    # UAR and accuracy move in steps on a small set, so the loss breaks their ties.
    loss = epoch["validation_loss"]
    return -loss if measure == "loss" else epoch[f"validation_{measure}"], -loss


class Trainer:
    """Each epoch is seeded by its number, so a run that resumes ends as an unbroken one does."""

    def __init__(
        self,
        network: nn.Module,
        settings: Training,
        device: torch.device,
        task: Task,
        balancing: Tensor | None = None,
    ) -> None:
        self.network, self.settings, self.device = network.to(device), settings, device
        self.task = task
        self.precision = choose_precision(device, settings.precision)
        if self.precision != "float32":
            keep_recurrence_in_float32(network, device)
        self._loss = task.loss(balancing, settings.label_smoothing).to(device)
        common: dict[str, Any] = {
            "lr": settings.learning_rate,
            "weight_decay": settings.weight_decay,
            "fused": True,
        }
        adam = torch.optim.AdamW if settings.optimiser == "adamw" else torch.optim.Adam
        self._optimiser: torch.optim.Optimizer = (
            torch.optim.SGD(network.parameters(), momentum=settings.momentum, **common)
            if settings.optimiser == "sgd"
            else adam(network.parameters(), eps=settings.epsilon, **common)
        )

    def fit(
        self,
        train: Examples,
        validation: Examples,
        seed: int,
        checkpoint: Checkpoint | None,
        after_epoch: Callable[[Epoch], None],
    ) -> Fitted:
        state = checkpoint.load() if checkpoint else {}
        # `auto` means another precision on another card, and one run must not mix the two.
        if state.get("precision") != self.precision:
            state = {}
        fitted = Fitted(state.get("weights", {}), state.get("history", []))
        fitted.device, fitted.precision = self.device.type, self.precision
        if self._is_done(fitted):
            return fitted
        passes = partial(Passes, train, self.settings.batch_size, device=self.device)
        if state:
            self.network.load_state_dict(state["network"])
            self._optimiser.load_state_dict(state["optimiser"])
            log.info("Resuming after epoch %d.", len(fitted.history))
        with repeatable(self.device), memory_kept():
            if not state and (fit_inputs := getattr(self.network, "fit_inputs", None)):
                fit_inputs(passes(seed))
            masked = range(len(train.inputs) if train.masks else 0)
            means = [moments(batch[place] for batch in passes(seed))[0] for place in masked]
            while not self._is_done(fitted):
                if checkpoint and checkpoint.is_due():
                    live: dict[str, Any] = {"network": self.network, "optimiser": self._optimiser}
                    checkpoint.save(
                        vars(fitted) | {k: each.state_dict() for k, each in live.items()}
                    )
                number = len(fitted.history) + 1
                epoch = {"epoch": number, "train_loss": self._epoch(train, means, number, seed)}
                is_judged = len(validation) or number == self.settings.epochs
                if is_judged and (settle := getattr(self.network, "settle", None)):
                    with torch.no_grad(), self._in_precision():
                        settle(passes(rank(seed, number)))
                if len(validation):
                    epoch |= validate(
                        self.network, self.task, validation, self.settings.batch_size, self.device
                    )
                if not all(map(math.isfinite, epoch.values())):
                    raise Diverged(
                        f"The loss is not finite in epoch {number}. Lower `learning_rate`."
                    )
                fitted.history.append(epoch)
                if fitted.best(self.settings.monitor) is epoch:
                    fitted.weights = weights_of(self.network)
                after_epoch(epoch)
        if checkpoint:
            checkpoint.save(vars(fitted))
        return fitted

    def _is_done(self, fitted: Fitted) -> bool:
        settings, done = self.settings, len(fitted.history)
        if not done:
            return False
        stale = done - fitted.best(settings.stop_on or settings.monitor)["epoch"]
        return done >= settings.epochs or stale >= (settings.patience or math.inf)

    def _epoch(self, train: Examples, means: list[Tensor], number: int, seed: int) -> float:
        settings, seed = self.settings, rank(seed, number)
        for group in self._optimiser.param_groups:
            group["lr"] = settings.rate_in(number)
        torch.manual_seed(seed)
        plan = train.plan(settings.batch_size, np.random.default_rng(seed))
        batches = loaded(plan, partial(train.take_masked, means=means, seed=seed), self.device)
        targets = train.targets[np.concatenate(plan)].to(self.device).split(list(map(len, plan)))
        self.network.train()
        total = torch.zeros((), device=self.device)
        for batch, expected in zip(batches, targets, strict=True):
            total += self.step(batch, expected) * len(expected)
        return total.item() / len(train)

    def step(self, batch: Batch, targets: Tensor) -> Tensor:
        with self._in_precision():
            loss: Tensor = self._loss(self.network(*batch), targets)
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        return loss.detach()

    def _in_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.precision == "bfloat16")


def weights_of(network: nn.Module) -> dict[str, Tensor]:
    return {k: each.to("cpu", copy=True).contiguous() for k, each in network.state_dict().items()}


def validate(
    network: nn.Module, task: Task, examples: Examples, size: int, device: torch.device
) -> Epoch:
    found = task.validate(predict(network, examples, size, device), examples.targets)
    return {f"validation_{name}": each for name, each in found.items()}
