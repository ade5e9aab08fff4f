"""The `report` stage: one page with every experiment's results."""

import math
from typing import Any

from emodsc.core.errors import require_version
from emodsc.core.files import read_json
from emodsc.pipeline.workspace import Workspace
from emodsc.report.page import write_page
from emodsc.tasks.kinds import kind_of


def write_report(workspace: Workspace, experiments: list[str]) -> None:
    rankings: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for name in experiments:
        result = read_json(workspace.result(name))
        require_version(workspace.result(name), result.get("version"), 1, 2)
        metrics = result["metrics"]
        result |= {
            "name": name,
            "task": kind_of(result.get("targets", ())),
            "size": math.log10(result["parameters"] or 1),
        }
        rankings.setdefault((metrics["protocol"], metrics["test_set"]), []).append(result)
    for results in rankings.values():
        results.sort(key=lambda it: (-it["metrics"]["test"][it["task"].headline], it["name"]))
    write_page(workspace.results_page, "results.html", rankings=list(rankings.values()))
