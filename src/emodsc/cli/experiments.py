"""The commands about many experiments at once."""

import shutil
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from emodsc.core.errors import EmodscError

_LEAST_WIDTH = 80


def results(
    form: Annotated[Literal["text", "markdown", "csv", "latex"], typer.Option("--format")] = "text",
    figures: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write the plots there, as PDFs.")
    ] = None,
) -> None:
    """Rank all experiments, with intervals and paired tests against the best."""
    from emodsc.pipeline.params import load_params
    from emodsc.pipeline.workspace import Workspace
    from emodsc.report.ranking import read_results
    from emodsc.report.results_tables import left_out_lines, results_text

    workspace = Workspace()
    found = read_results(workspace, load_params(workspace.params))
    if not found.rankings:
        reasons = left_out_lines(found) or ["params.yaml lists none. `emodsc grid` adds some."]
        raise EmodscError("\n".join(["No experiment has a current score.", *reasons]))
    print(results_text(found, form, max(shutil.get_terminal_size().columns, _LEAST_WIDTH)))
    if form != "text" and not sys.stdout.isatty():
        # The table is on its way into a file, where nobody would look for this.
        for line in left_out_lines(found):
            print(line, file=sys.stderr)
    if figures:
        from emodsc.report.figures import write_figures

        written = write_figures(workspace, found.rankings, figures)
        print(f"Figures written to {figures}: {len(written)}.", file=sys.stderr)


def _choices(name: str, alias: str, example: str) -> Any:
    return typer.Option(name, alias, metavar="A,B", help=f"Such as {example}.")


def grid(
    models: Annotated[list[str] | None, _choices("--models", "--model", "probe,svm")] = None,
    features: Annotated[
        list[str] | None, _choices("--features", "--feature", "embedding,egemaps+compare")
    ] = None,
    augment: Annotated[
        list[str] | None, _choices("--augmentations", "--augment", "none,noise,rir+awgn")
    ] = None,
    datasets: Annotated[list[str] | None, _choices("--datasets", "--dataset", "main")] = None,
    like: Annotated[
        str | None, typer.Option(metavar="EXPERIMENT", help="Take all other settings from it.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="For each, such as train.epochs=20."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the entries.")] = False,
) -> None:
    """Add an experiment to params.yaml for each combination of models, features and so on."""
    from emodsc.pipeline.grid import write_grid
    from emodsc.pipeline.workspace import Workspace

    given = {"dataset": datasets, "model": models, "features": features, "augment": augment}
    typed = {key: texts or [] for key, texts in given.items()}
    added, skipped = write_grid(Workspace().params, typed, like, changes or [], dry_run=dry_run)
    lines = [*(f"  {each}" for each in added), *(f"Skipped {each}" for each in skipped)]
    if added and not dry_run:
        lines.append(f"Added {len(added)} to params.yaml. Run `dvc repro`, then `emodsc results`.")
    else:
        lines.append("params.yaml is as it was.")
    print("\n".join(lines))
