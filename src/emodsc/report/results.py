"""The `report` stage: one page with every experiment's results."""

from emodsc.pipeline.params import Params
from emodsc.pipeline.workspace import Workspace
from emodsc.report.page import write_page
from emodsc.report.players import sound_addresses
from emodsc.report.ranking import rankings, read_row
from emodsc.report.scored import Scored, ranking_plots


def write_report(workspace: Workspace, params: Params) -> None:
    ranked = rankings(read_row(workspace, params, name) for name in params.experiments)
    groups = [[Scored(workspace, row) for row in rows] for rows in ranked]
    scored = [it for group in groups for it in group]
    suspects = {it.name: it.suspects() for it in scored}
    heard = {clip for it in scored for clip, *_ in it.facts["mistakes"] + suspects[it.name]}
    write_page(
        workspace.results_page,
        "results.html",
        rankings=[(group, ranking_plots(group)) for group in groups],
        suspects=suspects,
        sounds=sound_addresses(workspace, params, heard) if heard else {},
    )
