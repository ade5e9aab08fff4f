"""Time training steps beside plain float32 PyTorch, and the share of an epoch spent on loading.

python benchmarks/training.py [--device cuda]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import plain_networks
import torch

from emodsc.inference.batches import Examples, Series, Table, loaded
from emodsc.inference.device import choose_device
from emodsc.store.shard import Shard, read_shard, write_shard
from emodsc.tasks.classes import Classes
from emodsc.training.loop import Trainer
from emodsc.training.settings import Experiment

STEPS, CLASSES = 4, 8


def inputs_for(name, rows, folder):
    if name == "fused":
        return [Table(torch.rand(rows, 64, 64)), Table(torch.randn(rows, 162))]
    rng, ids = np.random.default_rng(0), list(map(str, range(rows)))
    mels = [rng.standard_normal((128, rng.integers(300, 700)), np.float32) for _ in ids]
    path = write_shard(folder, "mel", Shard(ids, ids, ids, mels), series=True)
    return [Series(read_shard(path).values, 563, -80)]


def plain_step(network, optimiser, batch, labels):
    optimiser.zero_grad()
    loss = torch.nn.functional.cross_entropy(network(*batch), labels)
    loss.backward()
    optimiser.step()
    return loss.item()


def compare(name, plain, device, folder):
    experiment = Experiment(dataset="main", model=name)
    size = experiment.train.batch_size
    inputs = inputs_for(name, size * STEPS, folder)
    examples = Examples(inputs, np.arange(size * STEPS), torch.arange(size * STEPS) % CLASSES)
    network = experiment.model.build([each.shape for each in inputs], CLASSES)
    trainer = Trainer(network, experiment.train, device, Classes(tuple("abcdefgh")))
    plan, labels = examples.plan(size), examples.targets[:size].to(device)
    ready = [each.contiguous().to(device) for each in examples.take(plan[0])]
    weights = plain.to(device).parameters()
    optimiser = (
        torch.optim.Adam(weights, 1e-4) if name == "fused" else torch.optim.SGD(weights, 0.01, 0.8)
    )
    work = [
        lambda: [plain_step(plain, optimiser, ready, labels) for _ in plan],
        lambda: [
            trainer.step(batch, labels).item() for batch in loaded(plan, examples.take, device)
        ],
        lambda: list(loaded(plan, examples.take, device)),
    ]
    slow, fast, loading = (
        np.min([list(map(seconds, work)) for _ in range(3)], axis=0) * 1000 / STEPS
    )
    print(
        f"| `{name}` | {size} | {slow:.0f} | {fast:.0f} | {slow / fast:.1f} "
        f"| {loading / fast:.1%} |"
    )


def seconds(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    chosen = choose_device(parser.parse_args().device)
    print("| Model | Batch | Plain, ms | emodsc, ms | Ratio | Loading |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        compare("fused", plain_networks.Fused(CLASSES), chosen, Path(scratch))
        compare("cnn_transformer", plain_networks.CnnTransformer(CLASSES), chosen, Path(scratch))
