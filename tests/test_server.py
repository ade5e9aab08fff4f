"""The Prefect server that emodsc starts: under load, on a full disk and behind a proxy."""

import os
import subprocess
import sys
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from shell import Shell

from emodsc_flows import api

SERVE = (
    "import os, sys; from emodsc_flows.api import connect; connect(ui_port=0);"
    "print(os.environ['PREFECT_API_URL'], os.environ['PREFECT_API_AUTH_STRING'], flush=True);"
    "sys.stdin.read()"
)


@pytest.fixture
def serve():
    """Start a server on this test's store, and return a client."""
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "DVC_"))}
    pipes, owners = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}, []

    def start():
        owners.append(subprocess.Popen([sys.executable, "-c", SERVE], env=plain, **pipes))
        address, key = owners[-1].stdout.readline().split()
        return httpx.Client(base_url=address, auth=tuple(key.split(":")), timeout=600)

    yield start
    for owner in owners:
        owner.communicate()


def test_two_servers_on_one_store_accept_every_run_submitted_at_once(serve):
    clients = serve(), serve()
    flow = clients[0].post("flows/", json={"name": "flow"}).json()["id"]
    given = {"name": "one", "flow_id": flow, "enforce_parameter_schema": False}
    deployment = clients[1].post("deployments/", json=given).json()["id"]

    def submit(client):
        return client.post(f"deployments/{deployment}/create_flow_run", json={}).status_code

    with ThreadPoolExecutor(8) as pool:
        assert Counter(pool.map(submit, clients * 30)) == {201: 60}
    assert clients[0].post("flow_runs/count").json() == 60


@pytest.mark.parametrize("command", ["stage catalog", "ui --port=0"])
def test_a_disk_without_room_for_the_server_is_named_in_one_line(tmp_path, command):
    shell = Shell(tmp_path)
    (line,) = shell.run("sh", "-c", f"ulimit -f 64; emodsc {command}", fails=True).splitlines()
    assert str(shell.store) in line
    assert "make room" in line.lower()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, {"https": "http://system.test", "no": "127.0.0.1,localhost"}),
        (
            {"HTTP_PROXY": "http://own.test", "NO_PROXY": "lab.test"},
            {"http": "http://own.test", "no": "lab.test,127.0.0.1,localhost"},
        ),
        ({"no_proxy": "*"}, {"no": "*"}),
    ],
)
def test_proxies_are_kept_and_loopback_goes_direct(monkeypatch, variables, expected):
    def as_on_macos():
        return urllib.request.getproxies_environment() or {"https": "http://system.test"}

    monkeypatch.setattr(os, "environ", {**variables, "PREFECT_API_URL": "http://127.0.0.1/api"})
    monkeypatch.setattr(api, "getproxies", as_on_macos)
    api.connect()
    assert as_on_macos() == expected
