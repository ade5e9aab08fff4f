"""`emodsc ui`: Prefect's server with its UI, and this workspace's deployments."""

import base64
import os
import signal
import socket
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any
from uuid import UUID

import httpx
from filelock import FileLock, Timeout

from emodsc.core.errors import EmodscError, first_line
from emodsc.core.files import file_state
from emodsc.core.hashing import digest
from emodsc.pipeline.attempts import ui_file
from emodsc.pipeline.last_good import endings
from emodsc.pipeline.params import load_params
from emodsc.pipeline.workspace import Workspace
from emodsc_flows.api import PAGES, connect, wait_for_server
from emodsc_flows.fields import form_fields

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient

_POLL_S = 1


def serve_ui(port: int) -> None:
    workspace = Workspace()
    load_params(workspace.params)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(ui_file(workspace, "ui.lock"), timeout=0))
        except Timeout:
            raise EmodscError(
                "This workspace's UI is running already. Use it, or stop it."
            ) from None
        advice = connect(ui_port=port)
        from prefect import get_client

        wait_for_server(advice)
        try:
            _serve(stack.enter_context(get_client(sync_client=True)), workspace)
        except httpx.HTTPError as error:
            raise EmodscError(f"Prefect's server failed ({first_line(error)}). {advice}") from None


def _serve(client: "SyncPrefectClient", workspace: Workspace) -> None:
    from prefect.settings import get_current_settings

    from emodsc_flows.turns import Turns

    if PAGES in os.environ:
        key = base64.b64encode(os.environ["PREFECT_API_AUTH_STRING"].encode()).decode()
        address, suffix = os.environ["PREFECT_API_URL"].removesuffix("/api") + f"/open#{key}", ""
    else:
        # Other workspaces may use the same server.
        name = "".join(filter(str.isalnum, workspace.root.name))
        name += f"-{digest(socket.gethostname(), str(workspace.root))[:6]}"
        address = f"{get_current_settings().ui_url}/deployments?flowOrDeploymentName={name}"
        suffix = f" in {name}"
    deployments = _Deployments(client, workspace, suffix)
    turns, signals = Turns(client, workspace, deployments.forms), list[int]()

    def note(number: int, _: object) -> None:
        signals.append(number)
        # A second Ctrl-C waits for nothing. The run then stops by itself.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    # A shell starts a background job with SIGINT ignored, which the stages must not inherit.
    for each in (signal.SIGINT, *endings()):
        signal.signal(each, note)
    print(f"Open {address}\nStop with Ctrl-C.", flush=True)
    try:
        while not signals:
            try:
                deployments.refresh()
                turns.step()
            except httpx.HTTPError:
                # Hours of training are not given up for a server that may come back.
                if not turns.current:
                    raise
            time.sleep(_POLL_S)
        if turns.current and signals[0] == signal.SIGINT:
            # Ctrl-C may have ended the other side of a pipe.
            with suppress(OSError):
                print("\nStopping the run.", flush=True)
    finally:
        turns.stop()
    turns.close()
    deployments.pause()


class _Deployments:
    """One for each form, whose fields follow params.yaml."""

    def __init__(self, client: "SyncPrefectClient", workspace: Workspace, suffix: str) -> None:
        from emodsc_flows.forms import FORMS

        self._client, self._workspace = client, workspace
        self._shown: object = None
        self.forms: dict[UUID, str] = {
            client.create_deployment(
                client.create_flow(flow),
                flow.name + suffix,
                description=flow.description,
                paused=False,
                enforce_parameter_schema=True,
            ): function
            for function, flow in FORMS.items()
        }
        self.refresh()

    def refresh(self) -> None:
        from prefect.client.schemas.actions import DeploymentUpdate

        files = self._workspace.params, ui_file(self._workspace, "attempt.json")
        if (states := [file_state(str(each)) for each in files]) == self._shown:
            return
        # A file that is half typed leaves the forms as they are.
        with suppress(EmodscError, FileNotFoundError):
            forms = form_fields(self._workspace)
            for deployment, function in self.forms.items():
                update = DeploymentUpdate.model_validate(_described(forms[function]))
                self._client.update_deployment(deployment, update)
        self._shown = states

    def pause(self) -> None:
        for deployment in self.forms:
            self._client.pause_deployment(deployment)


def _described(fields: dict[str, Any]) -> dict[str, Any]:
    """Only the entry is stored as a value: a run that skips the form reads params.yaml itself."""
    entry = {name: fields[name]["default"] for name in ("dataset", "experiment") if name in fields}
    properties = {
        name: field | {"title": name, "position": position}
        for position, (name, field) in enumerate(fields.items())
    }
    schema = {"type": "object", "properties": properties, "required": list(entry)}
    return {"parameter_openapi_schema": schema, "parameters": entry}
