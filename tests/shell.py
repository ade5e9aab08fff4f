"""Running the product as a user does, in a workspace with a store of its own."""

import json
import os
import re
import subprocess
import sysconfig


class Shell:
    def __init__(self, folder, *changes, preset="demo", **environment):
        self.root, self.store = folder / "workspace", folder / "store"
        self.environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("PREFECT_", "DVC_"))},
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
            "EMODSC_STORE": str(self.store),
            "DVC_SITE_CACHE_DIR": str(folder / "dvc-site"),
            "GIT_CONFIG_GLOBAL": str(folder / "no-git-config"),
            **environment,
        }
        self.root.mkdir(parents=True)
        self.run("emodsc", "init", ".", "--preset", preset, *(f"--set={c}" for c in changes))

    def run(self, *command, fails=False):
        done = subprocess.run(
            command,
            cwd=self.root,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert bool(done.returncode) == fails, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def commit(self):
        self.run("git", "add", "--all")
        self.run(
            "git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-mrun"
        )

    def metrics(self, experiment):
        return json.loads((self.root / "reports" / experiment / "metrics.json").read_text())

    def shards(self):
        folder = self.root / "features"
        return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*.parquet")}


def stages_run(output):
    return re.findall(r"Running stage '(.+)':", output)
