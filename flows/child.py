"""Running a flow as the child of one in another process."""

import uuid
from typing import Any

from prefect import Flow, Task, get_client
from prefect.flow_engine import run_flow
from prefect.states import Pending
from prefect.utilities.callables import get_call_parameters


def run_as_child(flow: Flow[..., Any], arguments: tuple[object, ...], parent: str) -> None:
    """Prefect knows a child by a task run in its parent that stands for it."""
    parameters = get_call_parameters(flow.fn, arguments, {})
    with get_client(sync_client=True) as client:
        stand_in = client.create_task_run(
            Task(flow.fn, name=flow.name), uuid.UUID(parent), uuid.uuid4().hex, state=Pending()
        )
        run = client.create_flow_run(
            flow, flow.name, parameters, parent_task_run_id=stand_in.id, state=Pending()
        )
    run_flow(flow, run, parameters)
