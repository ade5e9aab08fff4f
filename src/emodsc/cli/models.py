"""The commands about trained models and their scores."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

Model = Annotated[
    str, typer.Argument(help="`general`, a folder such as models/probe, or a Hugging Face id.")
]
Side = Annotated[str, typer.Argument(help="REV, `workspace`, EXPERIMENT, or REV:EXPERIMENT.")]


def evaluate(
    model: Model, corpus: Annotated[str, typer.Argument(help="Built in, or in params.yaml.")]
) -> None:
    """Score a trained model on another corpus, as JSON."""
    from emodsc.core.workers import run_in_pool
    from emodsc.evaluation.other_corpus import score_corpus
    from emodsc.inference.model import load_model
    from emodsc.pipeline.params import load_params_if_any
    from emodsc.pipeline.workspace import Workspace

    workspace = Workspace()
    chosen = load_params_if_any(workspace.params).corpus(corpus)
    print(json.dumps(score_corpus(workspace, load_model(model), chosen, run_in_pool), indent=2))


def compare(
    a: Side,
    b: Side,
    form: Annotated[Literal["markdown", "csv", "latex"], typer.Option("--format")] = "markdown",
) -> None:
    """Show what changed between two results, and whether that is more than noise."""
    from emodsc.core.text_tables import TABLES
    from emodsc.pipeline import compare as comparing

    settings, scores = comparing.compare(Path.cwd(), a, b)
    if form == "csv":
        # One table, so that any program reads it.
        scores += [(*row, None, None, None, "setting") for row in settings]
    elif settings:
        print(TABLES[form](comparing.SETTING_HEADER, settings), end="\n\n")
    print(TABLES[form](comparing.SCORE_HEADER, scores))


def onnx(
    model: Model,
    out: Annotated[Path, typer.Argument(help="The folder to make.")],
    audio: Annotated[
        bool, typer.Option("--audio", help="Write one file from samples to answers.")
    ] = False,
) -> None:
    """Export a model to ONNX, and check the result against it."""
    from emodsc.inference.onnx import export_onnx

    print(f"Networks written to {out} and checked: {export_onnx(model, out, audio=audio)}.")
