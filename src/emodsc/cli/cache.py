"""The commands about cached features."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from emodsc.core.errors import EmodscError, suggest

cache = typer.Typer()


def extract(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(help="Audio files, at any depth.")],
    feature: Annotated[list[str], typer.Option(help="One or more, such as mel image.")],
    out: Annotated[Path, typer.Option(help="A new folder, or one that this command made.")],
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Such as mel.bands=80 or trim.mode=relative."
        ),
    ] = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda", "mps"], typer.Option(help="Where encoders run.")
    ] = "auto",
) -> None:
    """Cache features of any audio, with no workspace. Clips are not trimmed unless you set it."""
    from emodsc.core.workers import pool_runner

    # First, so that the workers start while this process imports.
    with pool_runner("emodsc.store.job", "emodsc.dataset.measures") as run:
        from emodsc.audio.trim import Trim
        from emodsc.core.settings import check_name, explained
        from emodsc.core.yaml_file import parse_yaml, with_changes
        from emodsc.features.registry import FEATURES
        from emodsc.pipeline.extract import extract_folder

        names = [*feature, *context.args]
        settings = parse_yaml(with_changes("trim: {}", changes or []), "--set")
        for key, given in settings.items():
            if key not in (known := [*names, "trim"]) or not isinstance(given, dict):
                raise EmodscError(f"--set {key}: give NAME.SETTING=VALUE. {suggest(key, known)}")
        with explained("--set", "trim"):
            trim = Trim.model_validate(settings["trim"] or {"mode": "none"})
        features = {}
        for name in names:
            with explained("--feature", name):
                check_name(name)
                features[name] = FEATURES.create({"feature": name, **settings.get(name, {})})
        count = extract_folder(folder, features, trim, out, run, device)
    print(f"{out} holds {', '.join(features)} of {count:,} clips.")


@cache.callback(invoke_without_command=True)
def size(context: typer.Context) -> None:
    """Show the store's size by feature; or verify or prune it."""
    if context.invoked_subcommand:
        return
    from emodsc.core.folders import store_folder
    from emodsc.store.prune import sizes

    total, unused = sizes()
    print(f"{store_folder()}\n{'':20}{'MB':>12}{'unused':>12}")
    for name, used in total.items():
        print(f"{name:20}{used / 1e6:12,.1f}{unused[name] / 1e6:12,.1f}")
    print(f"{'all':20}{total.total() / 1e6:12,.1f}{unused.total() / 1e6:12,.1f}")


@cache.command()
def verify() -> None:
    """Read every shard, and remove the damaged ones, which the next run rebuilds."""
    from emodsc.pipeline.workspace import Workspace
    from emodsc.store import prune as maintenance

    read, damaged = maintenance.verify(Workspace())
    print(f"{read:,} shards read, {damaged:,} damaged and removed.")
    raise typer.Exit(int(damaged > 0))


@cache.command()
def prune() -> None:
    """Remove the shards and runs that no workspace, DVC cache or extracted folder links to."""
    from emodsc.store import prune as maintenance

    print(f"{maintenance.prune() / 1e6:,.1f} MB freed.")
