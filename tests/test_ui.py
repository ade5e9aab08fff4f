"""`emodsc ui`, through a real browser and through Prefect's API."""

import csv
import os
import signal
import subprocess
import time
from contextlib import suppress

import httpx
import psutil
import pytest
from playwright.sync_api import expect
from shell import Shell

SMALL = "{dataset: main, model: cnn1d, train: {epochs: 1, learning_rate: 0.001}}"


class Ui:
    def __init__(self, shell):
        self.shell = shell
        self.process = subprocess.Popen(
            ["emodsc", "ui", "--port=0"],
            cwd=shell.root,
            env=shell.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.link = self.process.stdout.readline().split()[-1]
        self.address, key = self.link.split("/open#")
        headers = {"Authorization": f"Basic {key}"}
        self.api = httpx.Client(base_url=f"{self.address}/api", headers=headers, timeout=120)
        until(lambda: len(self.post("deployments/filter")) == 4)

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def start(self, flow, **parameters):
        (found,) = self.post("deployments/filter", flows={"name": {"any_": [flow]}})
        return self.post(f"deployments/{found['id']}/create_flow_run", parameters=parameters)["id"]

    def run(self, run_id):
        return self.api.get(f"flow_runs/{run_id}").raise_for_status().json()

    def ending(self, run_id):
        ends = {"COMPLETED", "FAILED", "CRASHED", "CANCELLED"}
        until(lambda: self.run(run_id)["state_type"] in ends)
        return self.run(run_id)["state"]

    def trainers(self):
        children = psutil.Process(self.process.pid).children(recursive=True)
        return [each for each in children if "train" in command_of(each)]


def command_of(process):
    """It is empty once the process has ended, which may be at any moment."""
    with suppress(psutil.NoSuchProcess):
        if process.is_running():
            return process.cmdline()
    return []


def until(condition):
    deadline = time.monotonic() + 900
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    experiments = f"experiments={{first: {SMALL}, second: {SMALL}}}"
    started = Ui(Shell(tmp_path_factory.mktemp("ui"), experiments))
    yield started
    started.process.kill()


def test_a_form_starts_a_run_whose_result_is_in_prefect_and_in_dvc(ui, page):
    page.goto(ui.link)
    page.get_by_role("row", name="Run an experiment").get_by_role("link").first.click()
    page.wait_for_url("**/deployment/**")
    page.goto(page.url.partition("?")[0] + "/run")
    page.get_by_role("button", name="Select experiment").click()
    page.get_by_role("option", name="second").click()
    page.get_by_role("spinbutton", name="epochs").fill("3")
    page.get_by_role("button", name="Submit").click()
    until(lambda: ui.post("flow_runs/filter"))
    (run,) = (each for each in ui.post("flow_runs/filter") if each["deployment_id"])
    assert ui.ending(run["id"])["type"] == "COMPLETED"
    children = ui.post("flow_runs/filter", flow_runs={"parent_flow_run_id": {"any_": [run["id"]]}})
    assert sorted(each["name"] for each in children) == ["catalog", "dataset", "features"]
    page.goto(f"{ui.address}/v2/runs/flow-run/{run['id']}")
    expect(page.get_by_text("Completed").first).to_be_visible(timeout=120_000)
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_role("link", name="metrics").first.click()
    uar = ui.shell.metrics("second")["test"]["uar"]
    expect(page.get_by_role("row", name=f"uar {uar:.3f}").first).to_be_visible(timeout=120_000)
    page.screenshot(path=ui.shell.root.parent / "artifact.png")
    shown = csv.DictReader(ui.shell.run("dvc", "exp", "show", "--csv").splitlines())
    (saved,) = (row for row in shown if row["Experiment"].startswith("ui-"))
    assert (saved["experiments.second.train.epochs"], float(saved["test.uar"])) == ("3", uar)


def test_the_api_needs_the_key_and_forms_refuse_other_text(ui):
    assert httpx.post(f"{ui.address}/api/deployments/filter", timeout=120).status_code == 401
    with pytest.raises(httpx.HTTPStatusError, match="409"):
        ui.start("Run an experiment", experiment="first; echo")


def test_a_run_waits_its_turn_and_cancelling_ends_the_training(ui):
    params = ui.shell.root / "params.yaml"
    params.write_text(params.read_text().replace("epochs: 1,", "epochs: 1, patience: null,", 1))
    long = ui.start("Run an experiment", experiment="first", epochs=10_000)
    until(ui.trainers)
    trainers = ui.trainers()
    waiting = ui.start("Build the data set", balance="weights")
    time.sleep(3)
    assert "weights" not in params.read_text()
    ui.post(f"flow_runs/{long}/set_state", state={"type": "CANCELLING"})
    assert ui.ending(long)["type"] == "CANCELLED"
    assert ui.ending(waiting)["type"] == "COMPLETED"
    assert not any(map(command_of, trainers))
    (table,) = ui.post("artifacts/filter", artifacts={"flow_run_id": {"any_": [waiting]}})
    assert "105 train" in table["data"]


def test_a_bad_value_fails_the_run_and_leaves_params_alone(ui):
    before = (ui.shell.root / "params.yaml").read_text()
    ending = ui.ending(ui.start("Run an experiment", learning_rate=99))
    assert "train.learning_rate" in ending["message"]
    assert (ui.shell.root / "params.yaml").read_text() == before


def test_ctrl_c_stops_everything(ui):
    children = psutil.Process(ui.process.pid).children(recursive=True)
    os.kill(ui.process.pid, signal.SIGINT)
    assert "Traceback" not in ui.process.communicate(timeout=120)[0]
    until(lambda: not any(map(command_of, children)))
    assert not list(ui.shell.store.glob("prefect/run-*"))
