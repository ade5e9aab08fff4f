"""Time each proposed network's step beside plain float32 PyTorch, and scale it to `make run`.

python benchmarks/training.py [--device cuda] [--precision float32] [--clips 12000]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import plain_networks
import torch

from emodsc.core.yaml_file import parse_yaml
from emodsc.inference.batches import Examples, Passes, Series, Table, loaded
from emodsc.inference.device import choose_device
from emodsc.pipeline.init import preset_text
from emodsc.pipeline.params import check_params
from emodsc.store.shard import Shard, read_shard, write_shard
from emodsc.tasks.classes import Classes
from emodsc.training.loop import Trainer
from emodsc.training.memory import memory_kept

STEPS, CLASSES = 3, 8


def inputs_for(model, rows, folder):
    """Random values, for clips of 1 to 4 s."""
    rng, ids = np.random.default_rng(0), list(map(str, range(rows)))
    lengths = rng.uniform(1, 4, rows)

    def series(name, bands, rate):
        values = [rng.standard_normal((bands, int(rate * s)), np.float32) for s in lengths]
        path = write_shard(folder, name, Shard(ids, ids, ids, values), series=True)
        return Series(read_shard(path).values, model.fixed_frames, -80)

    tables = {"image": (64, 64), "spectral162": (162,)}
    timed = {"mel": (128, 187.5), "spectrogram": (200, 100), "frft_mfcc": (39, 100)}
    return [
        Table(torch.rand(rows, *tables[name])) if name in tables else series(name, *timed[name])
        for name in model.inputs
    ]


def plain_step(network, optimiser, batch, labels):
    optimiser.zero_grad()
    loss = torch.nn.functional.cross_entropy(network(*batch), labels)
    loss.backward()
    optimiser.step()
    return loss.item()


def compare(name, experiment, device, clips, folder):
    model, settings = experiment.model, experiment.train
    size = settings.batch_size
    inputs = inputs_for(model, size * STEPS, folder)
    examples = Examples(
        inputs,
        np.arange(size * STEPS),
        torch.arange(size * STEPS) % CLASSES,
        by_length=model.batches_by_length,
    )
    network = model.build([each.shape for each in inputs], CLASSES)
    trainer = Trainer(network, settings, device, Classes(tuple("abcdefgh")))
    plan, labels = examples.plan(size), examples.targets[:size].to(device)
    ready = list(loaded(plan, examples.take, device))
    ready = [[each.contiguous() if torch.is_tensor(each) else each for each in b] for b in ready]
    plain = plain_networks.BY_NAME[name](CLASSES).to(device)
    kind = torch.optim.SGD if settings.optimiser == "sgd" else torch.optim.Adam
    optimiser = kind(plain.parameters(), 1e-4)
    slow = best_step(lambda: [plain_step(plain, optimiser, batch, labels) for batch in ready])
    with memory_kept():
        fast = best_step(
            lambda: [trainer.step(b, labels).item() for b in loaded(plan, examples.take, device)]
        )
        pretraining = 0
        if epochs := getattr(model, "pretraining_epochs", 0):
            network.settings = model.model_copy(update={"pretraining_epochs": 1})
            passes = Passes(examples, size, 0, device)
            pretraining = epochs * best_step(lambda: network.fit_inputs(passes))
    steps = clips * (1 + sum(experiment.augment.values())) / size
    hours = steps * (fast * settings.epochs + pretraining) / 3600
    print(
        f"| `{name}` | {size} | {trainer.precision} | {1000 * slow:.0f} | {1000 * fast:.0f} "
        f"| {slow / fast:.1f} | {steps * fast / 60:.1f} | {settings.epochs} | {hours:.1f} |",
        flush=True,
    )


def best_step(work):
    times = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times) / STEPS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--precision", default="fastest")
    parser.add_argument("--clips", type=int, default=12_000, help="EmoDSc's training clips")
    options = parser.parse_args()
    params = check_params(parse_yaml(preset_text("emodsc"), "params.yaml"))
    print(
        "| Network | Batch | Precision | Plain, ms | emodsc, ms | Ratio | Minutes an epoch "
        "| Most epochs | Most hours |\n" + "|---" * 9 + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for each in plain_networks.BY_NAME:
            chosen = params.experiment(each).with_values({"precision": options.precision})
            compare(each, chosen, choose_device(options.device), options.clips, Path(scratch))
