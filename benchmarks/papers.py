"""Tabulate a workspace's trained networks: where each stopped, how well it fits, and its scores.

python benchmarks/papers.py WORKSPACE [EXPERIMENT...]
"""

import argparse
from pathlib import Path

import torch

from emodsc.core.files import read_json
from emodsc.dataset.dataset import Dataset
from emodsc.inference.rows import Rows
from emodsc.models.saved import SavedModel
from emodsc.pipeline.params import load_params
from emodsc.pipeline.workspace import Workspace
from emodsc.store.index import Index
from emodsc.training.loop import validate

CPU = torch.device("cpu")


def row(workspace, name, experiment):
    saved, dataset = SavedModel.read(workspace.model(name)), workspace.dataset(experiment.dataset)
    rows = Rows.of(
        Dataset.read(dataset), Index.read(workspace.index(name)), workspace.root, ["train"]
    )
    run = saved.runs[0]
    network = run.network(saved.task, workspace.model(name) / run.weights)
    trained = rows.examples(rows.inputs(run.frames, CPU), run.fold, "train")
    fit = validate(network, saved.task, trained, 32, CPU)["validation_accuracy"]
    metrics = read_json(workspace.report(name) / "metrics.json")
    test, validation = metrics["test"], metrics.get("validation")
    uar = f"{100 * test['uar']:.1f}"
    if "uar_low" in test:
        uar += f" ({100 * test['uar_low']:.0f} to {100 * test['uar_high']:.0f})"
    return (
        f"| `{name}` | {run.epoch} of {len(run.history)} | {100 * fit:.1f} "
        f"| {format(100 * validation['uar'], '.1f') if validation else ''} "
        f"| {uar} | {100 * test['accuracy']:.1f} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("experiments", nargs="*")
    options = parser.parse_args()
    chosen = Workspace(options.workspace.resolve())
    params = load_params(chosen.params)
    print("| Experiment | Epoch kept | Training accuracy | Validation UAR | UAR | Accuracy |")
    print("|---" * 6 + "|")
    for each in options.experiments or params.experiments:
        print(row(chosen, each, params.experiment(each)), flush=True)
