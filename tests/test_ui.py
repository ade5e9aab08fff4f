"""`emodsc ui`, through a real browser and through Prefect's API. The tests share one workspace."""

import csv
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect
from served import Ui, until, until_ended
from shell import Shell

from emodsc.corpora.voices import generate

SETTINGS = (
    "datasets.main.split={by: speaker, test: 0.25, validation: 0.25}",
    "experiments={first: {dataset: main, model: cnn1d, train: {epochs: 1, patience: null}},"
    " second: {dataset: main, model: cnn1d, train: {epochs: 5}}}",
)
EXPERIMENT, BUILD = "Run an experiment", "Build the data set"
ENDLESS = {"experiment": "first", "epochs": 10_000, "seeds": 100}


class Session:
    def __init__(self, folder):
        self.shell = Shell(folder, *SETTINGS, EMODSC_WORKERS="1")
        generate(self.shell.root / "data/raw/synthetic", speakers=4, takes=1)
        self.started = []
        self.ui = self.start(self.shell)

    def start(self, *arguments):
        self.started.append(Ui(*arguments))
        return self.started[-1]

    def stop(self):
        for each in reversed(self.started):
            each.process.terminate()
            each.process.wait()

    def files(self):
        """All that a run which does not succeed must leave as it was."""
        patterns = "params.yaml", "dvc.lock", ".git/HEAD", "models/*/*", "reports/*/*.json"
        return {p: p.read_bytes() for each in patterns for p in self.shell.root.glob(each)}

    def saved(self):
        rows = csv.DictReader(self.shell.run("dvc", "exp", "show", "--csv").splitlines())
        return {row["Experiment"]: row for row in rows if row["Experiment"].startswith("ui-")}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    yield (made := Session(tmp_path_factory.mktemp("ui")))
    made.stop()


@pytest.fixture(scope="module")
def together(session):
    """Two runs of one experiment, both submitted before either has ended."""
    ui = session.ui
    runs = ui.start(EXPERIMENT, epochs=2, seeds=2), ui.start(EXPERIMENT, learning_rate=0.01)
    for run in runs:
        ui.completed(run)
    return runs


def test_the_api_and_the_pages_need_the_key_and_forms_refuse_other_text(session):
    ui = session.ui
    assert httpx.post(f"{ui.address}/api/deployments/filter", timeout=600).status_code == 401
    card = f"{ui.address}/files/0{ui.shell.root}/reports/data-card.html"
    assert httpx.get(card, timeout=600).status_code == 401
    with pytest.raises(httpx.HTTPStatusError, match="409"):
        ui.start(EXPERIMENT, experiment="first; echo")
    assert "running already" in ui.shell.run("emodsc", "ui", "--port=0", fails=True)


def test_runs_submitted_together_have_their_own_settings_and_a_retry_runs_again(session, together):
    ui, (one, other) = session.ui, together
    children = ui.post("flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [one]}})
    assert "features" in {each["name"] for each in children}
    assert ui.artifacts(one)["training"]["data"] == 100
    ui.force(other, type="SCHEDULED", name="AwaitingRetry")
    ui.completed(other)
    saved, keys = session.saved(), ("epochs", "seeds", "learning_rate")
    names = f"ui-{one[-8:]}", f"ui-{other[-8:]}", f"ui-{other[-8:]}-2"
    found = [[saved[name][f"experiments.first.train.{key}"] for key in keys] for name in names]
    assert found == [["2", "[0, 1]", ""], ["1", "[0]", "0.01"], ["1", "[0]", "0.01"]]
    table = ui.artifacts(other)["runs"]["data"].splitlines()[2:5]
    for line, name, settings in zip(
        reversed(table), names, [["2", "0.0001", "0, 1"], *[["1", "0.01", "0"]] * 2], strict=True
    ):
        run, _, score, *cells = (each.strip() for each in line.strip("|").split("|"))
        assert run.endswith(name)
        assert score.startswith(f"UAR {float(saved[name]['test.uar']):.1%}")
        assert cells[:3] == settings


def test_a_run_links_to_both_pages(session, together, page):
    ui = session.ui
    page.goto(ui.link)
    page.wait_for_url("**/deployments**")
    for key, title, text in (
        ("results-page", "The results page", "first"),
        ("data-card", "The data card", "synthetic"),
    ):
        page.goto(f"{ui.address}/v2/runs/flow-run/{together[0]}")
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_role("link", name=key).first.click()
        page.get_by_test_id("markdown-display").get_by_role("link", name=title).click()
        page.wait_for_url("**/files/**")
        expect(page.locator("body")).to_contain_text(text, timeout=120_000)
    folder = page.url.removesuffix("reports/data-card.html")
    clip = next(ui.shell.root.glob("data/raw/synthetic/**/*.wav"))
    heard = httpx.get(f"{folder}{clip.relative_to(ui.shell.root)}", timeout=600)
    assert heard.content == clip.read_bytes()
    assert httpx.get(f"{folder}params.yaml", timeout=600).status_code == 404


def test_a_form_shows_the_values_in_force_and_a_bad_choice_fails_only_its_own_run(
    session, together, page
):
    ui, before = session.ui, session.files()
    page.goto(ui.link)
    page.get_by_role("row", name=BUILD).get_by_role("link").first.click()
    page.wait_for_url("**/deployment/**")
    page.goto(page.url.partition("?")[0] + "/run")
    split = page.get_by_role("button", name="Select split")
    expect(split).to_have_text("speaker", timeout=120_000)
    split.click()
    page.get_by_role("option", name="corpus").click()
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_role("button", name="Submit").click()
    ending = ui.ending(run := created.value.json()["id"])
    assert ending["type"] == "FAILED"
    assert ending["message"].startswith("params.yaml: datasets.main: `split.by: corpus` needs two")
    children = ui.post("flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [run]}})
    assert not any("Traceback" in ui.log(each) for each in (run, *(c["id"] for c in children)))
    assert session.files() == before


def test_a_paused_run_stops_and_resumes_and_a_cancelled_one_leaves_the_last_model(
    session, together
):
    ui, before = session.ui, session.files()
    processes = ui.training(run := ui.start(EXPERIMENT, **ENDLESS))
    timeout = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    details = {"pause_timeout": timeout, "pause_reschedule": True}
    ui.force(run, type="PAUSED", name="Suspended", state_details=details)
    until_ended(processes)
    assert (ui.state(run)["name"], session.files()) == ("Suspended", before)
    # With a timeout, the server would fail it.
    assert ui.state(run)["state_details"]["pause_timeout"] is None
    ui.post(f"flow_runs/{run}/resume")
    processes = ui.training(run)
    waiting = ui.start(BUILD)
    ui.force(waiting, type="CANCELLING")
    assert ui.ending(waiting)["type"] == "CANCELLED"
    ui.force(run, type="CANCELLING")
    assert ui.ending(run)["type"] == "CANCELLED"
    until_ended(processes)
    assert session.files() == before


def test_ctrl_c_stops_everything_and_marks_the_runs(session, together):
    ui, before = session.ui, session.files()
    ui.training(run := ui.start(EXPERIMENT, **ENDLESS))
    waiting, processes = ui.start(BUILD), ui.processes()
    ui.terminal.write(b"\x03")
    assert "Traceback" not in ui.output()
    assert ui.process.wait() == 0
    until_ended(processes)
    assert session.files() == before
    assert not list(ui.shell.store.glob("prefect/run-*"))
    ui = session.ui = session.start(session.shell)
    for each in (run, waiting):
        assert ui.state(each)["type"] == "CANCELLED"
        assert "UI was stopped" in ui.state(each)["message"]


def test_a_ui_that_is_killed_takes_its_run_with_it(session, together):
    ui, before = session.ui, session.files()
    ui.training(run := ui.start(EXPERIMENT, **ENDLESS))
    processes = ui.processes()
    ui.process.kill()
    until_ended(processes)
    assert session.files() == before
    session.ui = session.start(session.shell)
    assert session.ui.ending(run)["type"] == "CRASHED"


def test_a_second_workspace_has_its_own_forms_and_its_server_can_be_an_outside_one(
    session, together, tmp_path
):
    session.stop()
    host = session.start(Shell(tmp_path, EMODSC_STORE=str(session.shell.store)))
    names = {each["name"] for each in host.post("deployments/filter")}
    assert names == {"Download corpora", BUILD, "Cache features", EXPERIMENT}
    assert host.post("flow_runs/count") == 0

    ui, before = session.start(session.shell, host), session.files()
    processes = ui.training(run := ui.start(EXPERIMENT, **ENDLESS))
    ui.terminal.close()
    until_ended(processes)
    ui.process.wait()
    assert "UI was stopped" in host.state(run)["message"]
    assert session.files() == before

    stray = ui.start(BUILD)
    ui = session.start(session.shell, host)
    assert "No UI was running" in ui.state(stray)["message"]
    ui.completed(run := ui.start(BUILD, balance="weights"))
    assert "data-card.html" in ui.artifacts(run)["data-card"]["data"]
    fields = lambda: ui.deployment(BUILD)["parameter_openapi_schema"]["properties"]  # noqa: E731
    until(lambda: fields()["balance"]["default"] == "weights")
