"""What adapting gains or loses, by what a speaker's other clips are.

python benchmarks/adapting.py WORKSPACE EXPERIMENT

The experiment is a trained probe of classes, one of them `neutral`. Each figure is the adapted UAR
less the plain one on the same test clips, in points.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import recall_score
from timed import row

from emodsc.dataset.dataset import Dataset
from emodsc.inference.adapt import WithEvidence, decoded
from emodsc.inference.predict import predict
from emodsc.inference.rows import Rows
from emodsc.models.saved import SavedModel
from emodsc.pipeline.workspace import Workspace
from emodsc.store.index import Index

OTHERS, TRIED = 30, 4
CASES = ("Mixed", "Four, mixed", "One emotion", "All angry", "80% neutral", "The clip's emotion")


def trials(labels, rng):
    """Yield a case, a clip, and the other clips of its speaker."""
    order = rng.permutation(len(labels))
    classes = {name: order[labels[order] == name] for name in np.unique(labels)}
    for clip in np.concatenate([own[:TRIED] for own in classes.values()]):
        rest = rng.permutation(order[order != clip])
        yield "Mixed", clip, rest[:OTHERS]
        yield "Four, mixed", clip, rest[:4]
        for name in classes:
            others = rest[labels[rest] == name][:OTHERS]
            yield "One emotion", clip, others
            if name in ("anger", "angry"):
                yield "All angry", clip, others
            if name == labels[clip]:
                yield "The clip's emotion", clip, others
        neutral = rest[labels[rest] == "neutral"][: OTHERS * 4 // 5]
        rare = rest[labels[rest] != "neutral"][: max(round(len(neutral) / 4), 1)]
        yield "80% neutral", clip, np.concatenate([neutral, rare])


@torch.no_grad()
def main(workspace, name):
    saved, index = SavedModel.read(workspace.model(name)), Index.read(workspace.index(name))
    original = {"original": index.views["original"]}
    dataset = Dataset.read(workspace.dataset(index.dataset)).as_scored()
    rows = Rows.of(dataset, Index(index.inputs, original, index.dataset), workspace.root, ["test"])
    found, rng, cpu = defaultdict(list), np.random.default_rng(0), torch.device("cpu")
    for run in saved.runs:
        network = run.network(saved.task, workspace.model(name) / run.weights)
        examples = rows.examples(rows.inputs(None, cpu), run.fold, "test")
        evidence = predict(WithEvidence(network), examples, 256, cpu)
        for own in rows.table(run.fold, "test").with_row_index().partition_by("speaker"):
            labels, places = own["label"].to_numpy(), own["index"].to_numpy().astype(int)
            for case, clip, others in trials(labels, rng):
                chosen = evidence[places[[clip, *others]]]
                adapted = decoded(network, saved.task, run.temperature, chosen, [0] * len(chosen))
                said = (
                    saved.classes[e.argmax()] for e in (adapted[0], chosen[0, : adapted.shape[1]])
                )
                found[own["corpus"][0], case].append((labels[clip], *said))
    row("Corpus", *CASES)
    print("|---" * (1 + len(CASES)) + "|")
    corpora = sorted({corpus for corpus, _ in found})
    gains = [[gain(*zip(*found[c, case], strict=True)) for case in CASES] for c in corpora]
    for corpus, each in zip([*corpora, "Mean"], [*gains, np.mean(gains, axis=0)], strict=True):
        row(corpus, *(f"{value:+.1f}" for value in each))


def gain(labels, adapted, plain):
    scores = (
        recall_score(labels, e, labels=[*{*labels}], average="macro") for e in (adapted, plain)
    )
    return 100 * np.subtract(*scores)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("experiment")
    options = parser.parse_args()
    main(Workspace(options.workspace.resolve()), options.experiment)
