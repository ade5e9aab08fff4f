"""Write an archive of every stored format and model family, with the release that is installed.

    python tests/released/make.py tests/released/version1.tar.xz

Run it in a checkout of that release, with that checkout's tests/ on PYTHONPATH. version1.tar.xz
is from commit 19f2d92. The audio is generated.
"""

import json
import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import torch
from builders import run_to_results
from safetensors.torch import load_file, save_file
from tiny_encoders import save_encoder

import emodsc
from emodsc.corpora.voices import generate
from emodsc.pipeline.evaluation import evaluate_experiment
from emodsc.pipeline.init import init_workspace
from emodsc.pipeline.params import load_params
from emodsc.pipeline.workspace import Workspace

PARAMS = """\
version: 1
datasets:
  main: {corpora: [synthetic], labels: [anger, fear]}
  folds: {corpora: [synthetic], labels: [anger, fear], split: {folds: 2, validation: 0}}
features:
  image: {size: 16}
  mel: {sample_rate: 16000, hop: 256}
  spectrogram: {n_fft: 256, window_length: 256, bins: 67}
  embedding: {encoder: encoder}
experiments:
  cnn1d: &brief {dataset: main, model: cnn1d, train: {epochs: 2}}
  fused: {<<: *brief, model: fused, augment: [noise]}
  cnn_transformer: {<<: *brief, model: {model: cnn_transformer, frames: 128}}
  cnn_blstm_attention: {<<: *brief, model: {model: cnn_blstm_attention, frames: 128}}
  chunks_blstm_attention: {<<: *brief, model: {model: chunks_blstm_attention, frames: 128}}
  resnet50: {<<: *brief, model: {model: resnet50, frames: 64}}
  dual_encoder: {<<: *brief, model: {model: dual_encoder, pretraining_epochs: 1}}
  tdnn: {<<: *brief, model: {model: tdnn, width: 8}}
  probe: {dataset: main, model: probe}
  svm: {dataset: folds, model: svm}
"""
_PERIOD = 251


def make_compressible(file):
    """Repeat the start of each large tensor. The models only have to answer as they did."""
    weights = load_file(file)
    for name, values in weights.items():
        if values.numel() > _PERIOD and "scaler" not in name and "running" not in name:
            weights[name] = values.flatten()[torch.arange(values.numel()) % _PERIOD].view_as(values)
    save_file(weights, file, {"format": "pt"})


def main(archive, root):
    init_workspace(root, "demo", [])
    os.chdir(root)
    workspace, answers = Workspace(root), {}
    workspace.params.write_text(PARAMS)
    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    for clip in workspace.raw.glob("synthetic/*"):
        if clip.stem.split("_")[2] not in ("anger", "fear"):
            clip.unlink()
    save_encoder(root / "encoder")
    make_compressible(root / "encoder/model.safetensors")
    run_to_results(workspace, params := load_params(workspace.params))
    clips = sorted(workspace.raw.glob("synthetic/*1_*_1.wav"))
    for name, experiment in params.experiments.items():
        for file in workspace.model(name).glob("*.safetensors"):
            make_compressible(file)
        evaluate_experiment(workspace, name, experiment)
        found = emodsc.load_model(workspace.model(name)).predict_files(clips)
        answers[name] = {Path(each.path).name: each.probabilities for each in found}
    (root / "answers.json").write_text(json.dumps(answers))
    shutil.rmtree(root / ".git")
    with tarfile.open(archive, "w:xz") as written:
        written.add(root, ".")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["EMODSC_STORE"] = f"{scratch}/store"
        main(Path(sys.argv[1]).resolve(), Path(scratch, "workspace"))
