"""Giving a workspace's runs their turns, and keeping each one's state true.

Prefect's own runner pauses only between tasks, and leaves runs "Running" when it is stopped.
"""

import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from filelock import FileLock
from prefect import State
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun, StateDetails
from prefect.client.schemas.responses import SetStateStatus
from prefect.states import Cancelled, Crashed, Pending, Suspended

from emodsc.core.errors import EmodscError
from emodsc.pipeline.attempts import ui_file, undo_changes
from emodsc.pipeline.workspace import Workspace
from emodsc_flows.commands import end_session

_BEGUN = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING", "PAUSED"]}}
_KEPT = "Retry goes on from its shards and checkpoints."


class Turns:
    def __init__(
        self, client: SyncPrefectClient, workspace: Workspace, forms: dict[UUID, str]
    ) -> None:
        """`forms` gives the function of each deployment."""
        self._client, self._workspace, self._forms = client, workspace, forms
        self._started = datetime.now(UTC)
        self._process: subprocess.Popen[bytes] | None = None
        self.current: UUID | None = None
        self._tidy()
        self._cancel_waiting("No UI was running in its workspace. Retry runs it.")

    def step(self) -> None:
        if self._process and self._process.poll() is not None:
            self.stop()
        self._settle(Crashed(message=f"Its process was killed, or the UI was. {_KEPT}"))
        if not self.current:
            self._start_next()

    def stop(self) -> None:
        """Return once the current run and all its processes have ended."""
        if self._process:
            assert self._process.stdin
            self._process.stdin.close()
            self._process.wait()
            end_session(self._process.pid)
            self._process = None
            self._tidy()
            ended, self.current = self.current, None
            self._end_children(ended)

    def close(self) -> None:
        self.stop()
        self._settle(Cancelled(message=f"The UI was stopped. {_KEPT}"))
        self._cancel_waiting("The UI was stopped before its turn. Retry runs it.")

    def _settle(self, lost: State[Any]) -> None:
        """Do what the user has asked of each run. One without a process gets the state `lost`."""
        ours = DeploymentFilter.model_validate({"id": {"any_": list(self._forms)}})
        goes_on = False
        for run in self._begun(ours):
            assert run.state
            if run.state.is_paused():
                self._hold(run.id, run.state.state_details)
            elif run.id == self.current:
                goes_on = not run.state.is_cancelling()
            else:
                self._end_children(run.id)
                state = Cancelled(message=_KEPT) if run.state.is_cancelling() else lost
                self._client.set_flow_run_state(run.id, state)
        if self._process and self._process.stdin and not goes_on:
            self._process.stdin.close()

    def _hold(self, run: UUID, details: StateDetails) -> None:
        """The UI promises to resume after the timeout, when the server would fail the run."""
        if details.pause_timeout:
            message = "Its work is stopped, and goes on from its shards and checkpoints."
            held: State[Any] = Suspended(
                message=message, state_details={"scheduled_time": details.pause_timeout}
            )
            self._client.set_flow_run_state(run, held, force=True)
        elif details.scheduled_time and self._started < details.scheduled_time < datetime.now(UTC):
            self._client.resume_flow_run(run)

    def _start_next(self) -> None:
        for run in self._waiting():
            if self._client.set_flow_run_state(run.id, Pending()).status == SetStateStatus.ACCEPT:
                module = "emodsc_flows.one_run", self._forms[run.deployment_id], str(run.id)
                # In a session of its own, which the terminal's signals do not reach.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", *module],
                    stdin=subprocess.PIPE,
                    start_new_session=True,
                )
                self.current = run.id
                return

    def _waiting(self) -> list[Any]:
        """Asking is also what shows the deployments as ready."""
        return self._client.get_scheduled_flow_runs_for_deployments(
            list(self._forms), datetime.now(UTC)
        )

    def _cancel_waiting(self, message: str) -> None:
        for run in self._waiting():
            self._client.set_flow_run_state(run.id, Cancelled(message=message))

    def _begun(self, deployments: DeploymentFilter | None = None, **others: Any) -> list[FlowRun]:
        runs = FlowRunFilter.model_validate({"state": _BEGUN, **others})
        return self._client.read_flow_runs(flow_run_filter=runs, deployment_filter=deployments)

    def _end_children(self, parent: UUID | None) -> None:
        for child in self._begun(parent_flow_run_id={"any_": [parent]}):
            self._client.set_flow_run_state(child.id, Cancelled(message="Its parent has stopped."))

    def _tidy(self) -> None:
        """For a run that was killed. If params.yaml is not valid now, the next run tries again."""
        with FileLock(ui_file(self._workspace, "turn.lock")), suppress(EmodscError):
            undo_changes(self._workspace)
