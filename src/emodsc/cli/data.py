"""The commands about corpora and data sets."""

from pathlib import Path
from typing import Annotated

import typer

from emodsc.cli.stages import run_flow
from emodsc.core.errors import EmodscError


def corpora(
    verify: Annotated[
        bool, typer.Option("--verify", help="Check downloads against their recorded hashes.")
    ] = False,
) -> None:
    """Show each corpus's state, counts, licence and citation, and what to do if it is missing."""
    from rich.console import Console
    from rich.table import Table

    from emodsc.corpora.download.state import overview
    from emodsc.corpora.known import CORPORA
    from emodsc.pipeline.params import load_params_if_any
    from emodsc.pipeline.workspace import Workspace

    workspace = Workspace()
    params = load_params_if_any(workspace.params)
    table = Table("Corpus", "State", "Files", "Licence", "Cite", box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    steps, faulty = [], False
    real = {name: corpus for name, corpus in CORPORA.items() if corpus.homepage}
    for corpus in map(params.collection, real | params.downloads() | params.recipes()):
        seen = overview(workspace, corpus, verify=verify)
        files = f"{seen.files:,}" + (f"/{corpus.files:,}" if corpus.files else "")
        table.add_row(corpus.name, seen.state, files, corpus.licence, corpus.citation)
        steps += [f"{corpus.name}: {seen.next_step}"] if seen.next_step else []
        faulty |= seen.state == "faulty"
    Console(markup=False, emoji=False, highlight=False).print(table)
    print("", *steps, sep="\n")
    raise typer.Exit(int(faulty))


def download(
    names: Annotated[
        list[str] | None, typer.Argument(help="By default, those that params.yaml uses.")
    ] = None,
) -> None:
    """Fetch corpora into the store. `dvc repro` does this by itself."""
    from emodsc.corpora.crema_d_votes import fetch_votes
    from emodsc.corpora.download.state import refusal_mark, to_fetch, waiting_for
    from emodsc.pipeline.params import load_params, load_params_if_any
    from emodsc.pipeline.workspace import Workspace

    workspace = Workspace()
    params = load_params_if_any(workspace.params)
    if names:
        asked = list(map(params.collection, names))
    else:
        asked = load_params(workspace.params).used_collections()
    for corpus in asked:
        refusal_mark(corpus).unlink(missing_ok=True)
    if missing := to_fetch(workspace, asked):
        run_flow("download", [corpus.name for corpus in missing])
    if any(each.name == "crema_d" for each in asked):
        fetch_votes(workspace, params.corpus("crema_d"))
    if steps := [
        f"{each.name}: {step}" for each in asked if (step := waiting_for(workspace, each))
    ]:
        raise EmodscError("\n".join(["Not downloaded:", *steps]))
    print("Nothing is left to download.")


def suspects(
    experiment: Annotated[str, typer.Argument(help="One that has been scored.")],
    table: Annotated[Path, typer.Argument(help="The CSV file to make.")] = Path("suspects.csv"),
) -> None:
    """Rank the labels that are likely wrong, in a table to correct and feed back."""
    from emodsc.pipeline.params import load_params
    from emodsc.pipeline.suspects import write_suspects
    from emodsc.pipeline.workspace import Workspace

    workspace = Workspace()
    print(write_suspects(workspace, load_params(workspace.params), experiment, table))


def export(
    folder: Annotated[Path, typer.Argument(help="The folder to make.")],
    dataset: Annotated[str, typer.Option(help="An entry under `datasets`.")] = "main",
    fold: int = 0,
    sample_rate: Annotated[
        int | None, typer.Option(min=4000, max=384_000, help="By default, each clip's own.")
    ] = None,
) -> None:
    """Write a data set as trimmed audio for Hugging Face datasets, Lhotse and audformat."""
    from emodsc.pipeline.export import export_dataset
    from emodsc.pipeline.params import load_params
    from emodsc.pipeline.workspace import Workspace

    workspace = Workspace()
    params = load_params(workspace.params)
    count = export_dataset(workspace, params, dataset, folder, fold, sample_rate)
    print(f"Wrote {count:,} clips to {folder}. Its README.md gives their licences.")
