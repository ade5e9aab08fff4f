"""`emodsc results --figures`: the results page's plots, as PDFs for a paper."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from emodsc.core.errors import EmodscError
from emodsc.pipeline.workspace import Workspace
from emodsc.report.plots import heat_map
from emodsc.report.ranking import Row
from emodsc.report.rendering import Plot
from emodsc.report.scored import Scored, ranking_plots


def write_figures(
    workspace: Workspace, rankings: Iterable[Sequence[Row]], folder: Path
) -> list[Path]:
    """Write `<data set>-ranking.pdf`, `<experiment>-confusion.pdf` and so on, and list them."""
    files: dict[Path, Plot] = {}
    for rows in rankings:
        ranking = [Scored(workspace, row) for row in rows]
        owners = [(min(row.dataset for row in rows), ranking_plots(ranking))]
        for it in ranking:
            grids = {kind: Plot(kind, heat_map, grid) for kind, grid in it.grids().items()}
            owners.append((it.name, grids | it.plots()))
        for owner, plots in owners:
            files |= {folder / f"{owner}-{kind}.pdf": plot for kind, plot in plots.items()}
    try:
        for path, plot in files.items():
            plot.write_pdf(path)
    except OSError as error:
        raise EmodscError(
            f"Cannot write figures in {folder}: {error.strerror}. Choose another folder."
        ) from None
    return list(files)
