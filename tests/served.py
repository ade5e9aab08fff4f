"""`emodsc ui` in a terminal of its own, and Prefect's API as its UI uses it."""

import base64
import os
import pty
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil

ENDS = {"COMPLETED", "FAILED", "CRASHED", "CANCELLED"}
IN_TERMINAL = (
    "import os, signal; os.login_tty(0); signal.signal(signal.SIGHUP, signal.SIG_DFL);"
    "os.execlp('emodsc', 'emodsc', 'ui', '--port=0')"
)


class Ui:
    def __init__(self, shell, outside=None):
        """`outside` is another `Ui`, whose server this one is to use."""
        self.shell, environment = shell, dict(shell.environment)
        if outside:
            environment["PREFECT_API_URL"] = f"{outside.address}/api"
            environment["PREFECT_API_AUTH_STRING"] = base64.b64decode(outside.key).decode()
            environment["PREFECT_HOME"] = str(shell.root.parent / "prefect")
        ours, theirs = pty.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-c", IN_TERMINAL], cwd=shell.root, env=environment, stdin=theirs
        )
        os.close(theirs)
        self.terminal = open(ours, "r+b", buffering=0)  # noqa: SIM115
        first = self.terminal.readline().decode()
        assert first.startswith("Open "), first + self.output()
        self.link = first.split()[-1]
        self.suffix = f" in {self.link.rpartition('=')[2]}" if outside else ""
        self.address, self.key = (outside or self).link.split("/open#")
        headers = {"Authorization": f"Basic {self.key}"}
        self.api = httpx.Client(base_url=f"{self.address}/api", headers=headers, timeout=600)

    def output(self):
        """What is still to come. It ends when no process has the terminal open."""
        text = b""
        with suppress(OSError):
            while more := self.terminal.read(4096):
                text += more
        return text.decode()

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def post(self, path, **body):
        return self.api.post(path, json=body).raise_for_status().json()

    def deployment(self, form):
        (found,) = self.post(
            "deployments/filter", deployments={"name": {"any_": [form + self.suffix]}}
        )
        return found

    def start(self, form, **parameters):
        path = f"deployments/{self.deployment(form)['id']}/create_flow_run"
        return self.post(path, parameters=parameters)["id"]

    def force(self, run, **state):
        self.post(f"flow_runs/{run}/set_state", state=state, force=True)

    def state(self, run):
        return self.api.get(f"flow_runs/{run}").raise_for_status().json()["state"]

    def ending(self, run):
        until(lambda: self.state(run)["type"] in ENDS)
        return self.state(run)

    def completed(self, run):
        assert self.ending(run)["type"] == "COMPLETED", self.log(run)

    def log(self, run):
        lines = self.post("logs/filter", logs={"flow_run_id": {"any_": [run]}})
        return "\n".join(each["message"] for each in lines)

    def artifacts(self, run):
        found = self.post("artifacts/filter", artifacts={"flow_run_id": {"any_": [run]}})
        return {each["key"]: each for each in sorted(found, key=lambda each: each["created"])}

    def training(self, run):
        """Wait until the run's stage is at work, and return all of its processes."""

        def has_begun():
            assert self.state(run)["type"] not in ENDS, self.log(run)
            return list(self.shell.root.glob("models/.*.tmp"))

        until(has_begun)
        return [each for each in self.processes() if "emodsc_flows.server" not in command_of(each)]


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
        time.sleep(1)


def until_ended(processes):
    until(lambda: not any(map(command_of, processes)))
