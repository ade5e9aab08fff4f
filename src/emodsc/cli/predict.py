"""The `predict` command."""

import gc
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from emodsc.cli.models import Model
from emodsc.core.errors import EmodscError

if TYPE_CHECKING:
    from emodsc.audio.decode import Location
    from emodsc.inference.model import TrainedModel
    from emodsc.inference.prediction import Prediction


def predict(
    model: Model,
    audio: Annotated[
        list[Path], typer.Argument(help="Files, folders of them, or - for standard input.")
    ],
    channels: Annotated[
        str, typer.Option(help="mix; each, with a speaker on each; or one: left, right, 0, 1, ...")
    ] = "mix",
    segments: Annotated[
        list[Path] | None,
        typer.Option(help="Score the turns of this table, RTTM file or TextGrid."),
    ] = None,
    pause: Annotated[
        float | None, typer.Option(help="The seconds of silence that end an utterance: 0.5.")
    ] = None,
    window: Annotated[
        float | None, typer.Option(help="Cut windows of these seconds instead, or with 0 nothing.")
    ] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B", help="Choose only between these.")
    ] = None,
    speaker: Annotated[
        str | None, typer.Option(metavar="NAME", help="All the audio is this one person's.")
    ] = None,
    adapt: Annotated[
        bool, typer.Option(help="Adapt to each channel or named speaker, if the model can.")
    ] = True,
    as_json: Annotated[bool, typer.Option("--json")] = False,
    as_csv: Annotated[bool, typer.Option("--csv")] = False,
    summary: Annotated[
        bool, typer.Option("--summary", help="Print only a row for each channel or speaker.")
    ] = False,
    textgrid: Annotated[
        Path | None, typer.Option(help="Also write this .TextGrid, or a folder of them.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(help="Also write this .html page, with a player and a timeline.")
    ] = None,
) -> None:
    """Give the emotion and the probabilities of each utterance, or its scales."""
    from emodsc.core.text_tables import csv_table, markdown_table
    from emodsc.inference.prediction import summarise
    from emodsc.report import answers

    if html and html.suffix.lower() not in (".html", ".htm"):
        raise EmodscError(f"--html is {html}. Give the page to write, such as call.html.")
    with ExitStack() as opened:
        paths = [each for given in audio for each in _recordings(given, opened)]
        grids = _textgrids(textgrid, paths, segments or []) if textgrid else {}
        loaded = _load(model)
        found = loaded.predict_files(
            paths,
            channels=channels,
            segments=segments or None,
            window_s=window,
            pause_s=pause,
            speakers=speaker,
            classes=classes,
            adapt=adapt,
        )
        rows = list(found)
        outputs = next(([*row.values] for row in rows if row.values), loaded.saved.outputs)
        voices = [n for n in ("channel", "speaker") if any(getattr(r, n) is not None for r in rows)]
        tables: list[answers.Answered] = [summarise(rows) if summary else rows]
        if len(rows) > len(paths) and not (summary or as_json or as_csv or window):
            tables.append(summarise(rows))
        if as_json:
            print(answers.as_json(tables[0]))
        else:
            cells = (answers.as_table(each, loaded.saved.task, outputs, voices) for each in tables)
            print(*((csv_table if as_csv else markdown_table)(*each) for each in cells), sep="\n\n")
        by_name: dict[str | None, list[Prediction]] = {}
        for row in rows:
            by_name.setdefault(row.path, []).append(row)
        files = {path: by_name[str(path)] for path in paths}
        for path, grid in grids.items():
            _write_textgrid(grid, path, files[path])
        if html:
            from emodsc.report.timeline import write_timeline

            write_timeline(html, model, files, outputs)
    # A silent stretch in a long recording is no failure.
    raise typer.Exit(int(any(all(row.error for row in own) for own in files.values())))


@dataclass(frozen=True)
class _Copy(os.PathLike[str]):
    """What came through a pipe, under the name that it was given by."""

    name: str
    location: str

    def __fspath__(self) -> str:
        return self.location

    def __str__(self) -> str:
        return self.name


def _load(model: str) -> "TrainedModel":
    # torch's threads wait for each other by spinning, which beside other work can take a second.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    # Python would search torch's modules for garbage over and over, for a quarter of the start.
    gc.disable()
    try:
        from emodsc import load_model

        return load_model(model)
    finally:
        gc.freeze()
        gc.enable()


def _recordings(given: Path, opened: ExitStack) -> list["Location"]:
    if str(given) == "-" or given.is_fifo():
        return [_copied(given, opened)]
    found = sorted(map(str, _inside(given) if given.is_dir() else [given]))
    if not (found and given.exists()):
        raise EmodscError(f"{given} is no audio file, and no folder of them.")
    return [*found]


def _copied(given: Path, opened: ExitStack) -> _Copy:
    """A decoder must seek: an M4A file has its index at the end."""
    from emodsc.core.files import naming_a_full_disk

    if str(given) == "-" and sys.stdin.isatty():
        raise EmodscError(
            "`-` reads audio from standard input, which is a terminal. Pipe a file in."
        )
    source = sys.stdin.buffer if str(given) == "-" else opened.enter_context(given.open("rb"))
    folder = Path(opened.enter_context(tempfile.TemporaryDirectory()))
    with naming_a_full_disk(folder), (folder / "audio").open("wb") as file:
        shutil.copyfileobj(source, file)
    return _Copy(str(given), file.name)


def _inside(folder: Path) -> Iterator[Path]:
    """Under the folder as it was typed, unless the name is not UTF-8 and has been escaped."""
    from emodsc.corpora.find import walk

    for file in walk(folder, ""):
        yield folder / file.relative if (folder / file.relative).exists() else Path(file.location)


def _textgrids(
    out: Path, paths: Sequence["Location"], segments: Sequence[Path]
) -> dict["Location", Path]:
    """Name each recording's file. A folder gets the layout of the recordings' own."""
    if out.suffix.lower() == ".textgrid":
        if len(paths) > 1:
            raise EmodscError(
                f"A TextGrid is for one recording. For {len(paths):,}, give a folder."
            )
        grids = {paths[0]: out}
    elif out.is_file():
        raise EmodscError(f"--textgrid is {out}. Give a name that ends in .TextGrid, or a folder.")
    else:
        real = {path: Path(os.path.abspath(str(path))) for path in paths}
        top = os.path.commonpath([each.parent for each in real.values()])
        stems = Counter(each.with_suffix("") for each in real.values())
        names = {
            p: r if stems[r.with_suffix("")] > 1 else r.with_suffix("") for p, r in real.items()
        }
        grids = {path: out / f"{name.relative_to(top)}.TextGrid" for path, name in names.items()}
        # Beside recordings, such a file may be somebody's own work.
        if taken := next((each for each in grids.values() if each.exists()), None):
            raise EmodscError(f"{taken} exists. Remove it, or give --textgrid another folder.")
    if {each.resolve() for each in segments} & {each.resolve() for each in grids.values()}:
        raise EmodscError(f"--textgrid would replace the segments in {out}. Give another name.")
    return grids


def _write_textgrid(out: Path, path: "Location", rows: Sequence["Prediction"]) -> None:
    from emodsc.audio.decode import UnusableAudio, decoding
    from emodsc.report.textgrid import write_textgrid

    # An unreadable file has no length, and its row says why.
    with suppress(UnusableAudio), decoding(path) as decoded:
        write_textgrid(out, rows, sum(map(len, decoded.blocks)) / decoded.sample_rate)
