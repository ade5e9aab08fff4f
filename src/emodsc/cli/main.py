"""The `emodsc` command. Each command imports what it needs when it runs."""

import atexit
import gc
import io
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from emodsc.cli import cache, data, experiments, models
from emodsc.cli.predict import predict
from emodsc.cli.stages import stage
from emodsc.core.errors import EmodscError

app = typer.Typer(
    help="Speech emotion recognition, from corpus files to scores on unseen speakers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(stage, name="stage")
for command in (
    data.corpora,
    data.download,
    data.export,
    data.suspects,
    predict,
    models.evaluate,
    experiments.grid,
    experiments.results,
    models.compare,
    models.onnx,
):
    app.command()(command)
app.command(context_settings={"allow_extra_args": True})(cache.extract)
app.add_typer(cache.cache, name="cache")


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="The folder to make.")],
    preset: Annotated[
        str,
        typer.Option(
            help="demo, starter, best, general, research, emodsc, emobox, finetune, benchmark, "
            "protocols, iemocap, meld, paper-combined-cnn, paper-parallel or paper-dual-encoder."
        ),
    ] = "starter",
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Replace a value of params.yaml."),
    ] = None,
) -> None:
    """Make a Git and DVC workspace, ready for `dvc repro`."""
    from emodsc.pipeline.init import init_workspace

    init_workspace(folder, preset, changes or [])
    print(f"Made {folder} from the {preset} preset. Run `dvc repro` in it.")


@app.command()
def clean() -> None:
    """Remove the models and reports of experiments that params.yaml no longer has."""
    from emodsc.pipeline.clean import clean
    from emodsc.pipeline.params import load_params
    from emodsc.pipeline.workspace import Workspace

    workspace = Workspace()
    removed, kept = clean(workspace, load_params(workspace.params).experiments)
    lines = [f"Removed {each}." for each in removed]
    lines += [f"Kept {each}, for the files in it that dvc.lock does not name." for each in kept]
    print("\n".join(lines) or "Nothing to remove.")


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 for any free one.")] = 4200,
) -> None:
    """Serve this workspace's flows in Prefect's UI."""
    from emodsc_flows.ui import serve_ui

    serve_ui(port)


def main() -> None:
    # Or Python would look for garbage among all that was imported: 0.3 s after torch.
    atexit.register(gc.freeze)
    log = logging.getLogger("emodsc")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Last, so that params.yaml can name a module in the workspace, and none shadows a library.
    sys.path.append(str(Path.cwd()))
    try:
        app()
    except (EmodscError, OSError) as error:
        sys.exit(f"Error: {error}")
