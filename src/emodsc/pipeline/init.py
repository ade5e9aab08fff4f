"""Making a workspace from a preset."""

import os
import subprocess
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from emodsc.core.errors import EmodscError, suggest
from emodsc.core.yaml_file import parse_yaml, with_changes
from emodsc.pipeline.params import check_params

_CONFIG = files("emodsc.pipeline")
_TEMPLATES = {
    "dvc.yaml": "dvc.yaml",
    ".dvc/config": "dvc-config",
    ".dvc/.gitignore": "dvc-gitignore",
    ".dvcignore": "dvcignore",
    "data/.gitignore": "data-gitignore",
}
_IDENTITY = {"name": "emodsc", "email": "emodsc@localhost"}


def preset_text(name: str) -> str:
    presets = {each.name.removesuffix(".yaml"): each for each in (_CONFIG / "presets").iterdir()}
    if name not in presets:
        raise EmodscError(f"Unknown preset `{name}`. {suggest(name, sorted(presets))}")
    return presets[name].read_text(encoding="utf-8")


def init_workspace(folder: Path, preset: str, changes: Sequence[str]) -> None:
    params = with_changes(preset_text(preset), changes) if changes else preset_text(preset)
    check_params(parse_yaml(params, "params.yaml"))
    contents = {
        path: (_CONFIG / "template" / name).read_text(encoding="utf-8")
        for path, name in _TEMPLATES.items()
    } | {"params.yaml": params}
    if taken := [path for path in contents if (folder / path).exists()]:
        raise EmodscError(f"{folder} already has {taken[0]}. Choose a new folder.")
    (folder / "data/raw").mkdir(parents=True, exist_ok=True)
    _git(folder, "init", "--initial-branch=main")
    for path, content in contents.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(content, encoding="utf-8")
    _git(folder, "add", "--force", *contents)
    # DVC compares and queues experiments from a commit.
    message = f"Start from the {preset} preset"
    _git(folder, "commit", "-m", message, "--", *contents, **git_identity(folder))


def git_identity(folder: Path) -> dict[str, str]:
    """Return the variables that let Git commit for a user who has given it no name."""
    return {
        variable: os.environ.get(variable, value)
        for key, value in _IDENTITY.items()
        if not _git(folder, "config", "--default=", f"user.{key}").strip()
        for variable in (f"GIT_AUTHOR_{key.upper()}", f"GIT_COMMITTER_{key.upper()}")
    }


def _git(folder: Path, *arguments: str, **variables: str) -> str:
    command, environment = ["git", *arguments], os.environ | variables
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise EmodscError(f"Git failed in {folder}: {done.stderr.strip()}")
    return done.stdout
