"""The `predict` command."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emodsc.core.errors import EmodscError

if TYPE_CHECKING:
    from emodsc.corpora.base import AudioFile


def predict(
    model: Annotated[str, typer.Argument(help="Such as models/cnn1d.")],
    audio: Annotated[list[Path], typer.Argument(help="Files, or folders of them.")],
    as_json: Annotated[bool, typer.Option("--json")] = False,
    as_csv: Annotated[bool, typer.Option("--csv")] = False,
    window: Annotated[
        float | None,
        typer.Option(help="Seconds; 0 for none. By default 3, for files of over 30 seconds."),
    ] = None,
) -> None:
    """Give the emotion and the probabilities of each file, or its scales."""
    from emodsc.core.text_tables import csv_table, markdown_table
    from emodsc.corpora.find import walk
    from emodsc.inference.model import load_model

    paths = []
    for given in audio:
        inside = (_shown(given, file) for file in walk(given, "")) if given.is_dir() else [given]
        found = sorted(map(str, inside))
        if not (found and given.exists()):
            raise EmodscError(f"{given} is no audio file, and no folder of them.")
        paths += found
    loaded = load_model(model)
    results = list(loaded.predict_files(paths, window_s=window))
    if as_json:
        print(json.dumps(list(map(asdict, results)), indent=2))
    else:
        verdicts, outputs = loaded.saved.task.verdicts, loaded.saved.outputs
        rows = (
            (os.fsencode(each.path or "").decode(errors="backslashreplace"), each.start, each.end)
            + (*(getattr(each, v) for v in verdicts), *map(each.values.get, outputs), each.error)
            for each in results
        )
        header = ["path", "start", "end", *verdicts, *map(str, outputs), "error"]
        print((csv_table if as_csv else markdown_table)(header, rows))
    # A silent window in a long recording is no failure.
    raise typer.Exit(int(set(paths) != {each.path for each in results if not each.error}))


def _shown(folder: Path, file: "AudioFile") -> Path:
    """Under the folder as it was typed, unless the name is not UTF-8 and has been escaped."""
    return folder / file.relative if (folder / file.relative).exists() else Path(file.location)
