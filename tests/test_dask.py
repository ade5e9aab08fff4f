import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
from builders import run_to_features, voice, write_clip
from distributed import Client
from shell import Shell

from emodsc.pipeline.params import load_params
from emodsc.pipeline.workspace import Workspace
from emodsc.store.shard import shards_in

SETTINGS = [
    "corpora.own.pattern='{speaker}/{label}_*'",
    "datasets.main.corpora=[own]",
    "experiments={one: {dataset: main, model: cnn1d, augment: [noise, pitch]}}",
]


def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(tmp_path):
    shell, address_file = Shell(tmp_path / "cluster", *SETTINGS), tmp_path / "scheduler.json"
    for seed in range(600):
        path = shell.root / f"data/raw/own/{seed % 5}/{('anger', 'fear')[seed % 2]}_{seed}.wav"
        write_clip(path, np.concatenate([voice(5 * seed + part) for part in range(5)]))
    with ExitStack() as started:

        def dask(*arguments):
            common = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *arguments, f"--scheduler-file={address_file}"]
            process = subprocess.Popen([*command, *common], cwd=tmp_path, env=shell.environment)
            started.callback(process.wait)
            started.callback(process.kill)
            return process

        dask("scheduler", "--port=0")
        workers = {
            name: dask("worker", "--no-nanny", "--nthreads=1", f"--name={name}") for name in "ab"
        }
        client = started.enter_context(Client(scheduler_file=str(address_file), timeout=120))
        client.wait_for_workers(2, timeout=120)
        shell.environment["EMODSC_DASK_ADDRESS"] = json.loads(address_file.read_text())["address"]
        run = started.enter_context(ThreadPoolExecutor()).submit(
            shell.run, "dvc", "repro", "features"
        )
        while not (run.done() or shards_in(shell.store / "shards", 1)):
            time.sleep(0.01)
        busy = [address for address, tasks in client.processing().items() if tasks]
        assert busy, run.result()
        workers[client.scheduler_info()["workers"][busy[0]]["name"]].kill()
        run.result()
    local = Workspace(tmp_path / "local")
    local.raw.parent.mkdir(parents=True)
    local.raw.symlink_to(shell.root / "data/raw")
    assert run_to_features(local, load_params(shell.root / "params.yaml")) == 3 * 600
    expected = {
        str(p.relative_to(local.features)): p.read_bytes() for p in shards_in(local.features, 2)
    }
    assert shell.shards() == expected
