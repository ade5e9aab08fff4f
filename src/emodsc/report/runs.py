"""What the UI shows after a run: every score so far with its settings, and the results page."""

import logging

from emodsc.core.files import file_digest, read_json, write_json
from emodsc.core.text_tables import markdown_table, markdown_text
from emodsc.pipeline.attempts import ui_file
from emodsc.pipeline.compare import flat
from emodsc.pipeline.lock import dvc_repo
from emodsc.pipeline.params import Params, load_params
from emodsc.pipeline.workspace import Workspace
from emodsc.report.ranking import Row, read_results
from emodsc.report.results import write_report

log = logging.getLogger(__name__)

_SHOWN = 100
_TRAIN = {"Epochs": "epochs", "Rate": "learning_rate", "Seeds": "seeds"}


def note_scores(workspace: Workspace, run: str = "", experiment: str = "") -> list[dict[str, str]]:
    """Add the current scores that the table lacks, and return its rows, newest first.

    `run` has just scored `experiment`. Any other new score comes from the user's own DVC command.
    """
    params, path = load_params(workspace.params), ui_file(workspace, "runs.json")
    rows: list[dict[str, str]] = read_json(path) if path.exists() else []
    current = [row for ranking in read_results(workspace, params).rankings for row in ranking]
    for row in sorted(current, key=lambda each: each.experiment == experiment):
        cells = _cells(row, params)
        if row.experiment == experiment:
            rows.insert(0, {"Run": run, **cells})
        elif not any(cells.items() <= each.items() for each in rows):
            rows.insert(0, {"Run": "terminal", **cells})
    write_json(path, rows)
    return rows


def run_table(rows: list[dict[str, str]]) -> str:
    """The UI gives a table little width, so the settings that many runs share go under it."""
    rows = rows[:_SHOWN]
    setups = {each: n for n, each in enumerate(dict.fromkeys(row["Setup"] for row in rows), 1)}
    cells = [list({**row, "Setup": setups[row["Setup"]]}.values()) for row in rows]
    notes = (f"Setup {n}. {markdown_text(each)}" for each, n in setups.items())
    return "\n\n".join([markdown_table(list(rows[0]), cells), *notes])


def write_results_so_far(workspace: Workspace) -> None:
    """Draw the page for the experiments with current scores. DVC's stage would train all first."""
    params, page = load_params(workspace.params), workspace.results_page
    left_out = read_results(workspace, params).left_out
    for name, reason in left_out.items():
        log.info("%s is not on the results page. %s", name, reason)
    scored = {name: each for name, each in params.experiments.items() if name not in left_out}
    write_report(workspace, params.model_copy(update={"experiments": scored}))
    with dvc_repo(workspace.root) as repo:
        # Or `dvc pull` would take the file for unsaved work, and stop.
        repo.cache.local.add(str(page), repo.fs, file_digest(page, "md5"))
        repo.scm.ignore(str(page))


def _cells(row: Row, params: Params) -> dict[str, str]:
    experiment, score, form = params.experiment(row.experiment), row.score, row.kind.score_format
    train = dict(flat(experiment.describe()["train"]))
    taken = experiment.model.train_keys or train
    data = params.datasets[row.dataset].chosen("corpora")
    others = {"model": row.model, "features": row.features, "augment": row.augmentation}
    others |= row.settings | dict(flat(data | {"trim": params.trim.chosen()}))
    for name in experiment.inputs:
        others |= flat(params.feature(name).chosen(), f"{name}.")
    for key in _TRAIN.values():
        others.pop(f"train.{key}", None)
    interval = "" if score.low is None else f" ({score.low:{form}} to {score.high:{form}})"
    return {
        "Experiment": row.experiment,
        "Test score": f"{row.kind.headline.upper()} {score.mean:{form}}{interval}",
        **{heading: train[key] if key in taken else "" for heading, key in _TRAIN.items()},
        "Setup": f"Data set {row.dataset}, of {row.metrics['corpora']}; {row.metrics['protocol']}; "
        + "; ".join(f"{key} {value}" for key, value in others.items() if value),
    }
