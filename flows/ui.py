"""`emodsc ui`: Prefect's server with its UI, and this workspace's deployments."""

import base64
import os
import signal

from emodsc.core.hashing import digest
from emodsc.pipeline.params import load_params
from emodsc.pipeline.workspace import Workspace
from emodsc_flows.api import connect, wait_for_server


def serve_ui(port: int) -> None:
    workspace = Workspace()
    load_params(workspace.params)
    is_own = not os.environ.get("PREFECT_API_URL")
    advice = connect(ui_port=port)
    from prefect import serve
    from prefect.settings import get_current_settings
    from prefect.types.entrypoint import EntrypointType

    from emodsc_flows import forms

    wait_for_server(advice)
    # Workspaces share the server's database.
    name = f"{''.join(filter(str.isalnum, workspace.root.name))}-{digest(str(workspace.root))[:4]}"
    flows = forms.download_corpora, forms.build_dataset, forms.cache_features, forms.run_experiment
    deployments = [
        each.to_deployment(name, entrypoint_type=EntrypointType.MODULE_PATH, _sync=True)
        for each in flows
    ]
    address = f"{get_current_settings().ui_url}/deployments"
    if is_own:
        key = base64.b64encode(os.environ["PREFECT_API_AUTH_STRING"].encode()).decode()
        address = os.environ["PREFECT_API_URL"].removesuffix("/api") + f"/open#{key}"
    print(f"Open {address}\nStop with Ctrl-C.", flush=True)
    # A shell starts a background job with this signal ignored, and cancelling a run needs it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    serve(*deployments, limit=1, query_seconds=1, print_starting_message=False)
