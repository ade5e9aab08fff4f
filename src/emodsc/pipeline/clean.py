"""Removing what the stages wrote for experiments that params.yaml no longer has."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from emodsc.pipeline.lock import Lock, dvc_repo, has_md5
from emodsc.pipeline.workspace import Workspace


def clean(workspace: Workspace, experiments: Collection[str]) -> tuple[list[Path], list[Path]]:
    """Return the folders that are gone, and those that stay for files that no stage wrote.

    A file is removed only if dvc.lock names it with the content that it has.
    """
    lock, folders = Lock(workspace.root), set[Path]()
    with dvc_repo(workspace.root) as repo, repo.lock:
        for stage, name in _dropped(workspace, lock, experiments):
            own = [each for each in _folders(workspace, name) if each.exists()]
            folders.update(own)
            # A folder that the user has moved elsewhere, and linked to, is theirs.
            if any(each.is_symlink() for each in own):
                continue
            for out, files in lock.outputs(stage):
                for path in [path for path, md5 in files.items() if has_md5(path, md5)]:
                    path.unlink()
                _remove_if_empty(out)
                if not out.exists():
                    repo.scm.ignore_remove(str(out))
    for folder in folders:
        _remove_if_empty(folder)
    kept = {folder for folder in folders if folder.exists()}
    return sorted(folders - kept), sorted(kept)


def _dropped(
    workspace: Workspace, lock: Lock, experiments: Collection[str]
) -> Iterator[tuple[str, str]]:
    # Where the file system ignores letter case, `SVM` renamed to `svm` is still the same folder.
    live = [each for name in experiments for each in _folders(workspace, name) if each.exists()]
    for stage in lock.stages:
        kind, _, name = stage.partition("@")
        if kind in ("tune", "train", "evaluate") and name and name not in experiments:
            own = [each for each in _folders(workspace, name) if each.exists()]
            if not any(one.samefile(other) for one in own for other in live):
                yield stage, name


def _folders(workspace: Workspace, name: str) -> tuple[Path, Path]:
    return workspace.model(name), workspace.report(name)


def _remove_if_empty(folder: Path) -> None:
    for each in [*sorted(folder.glob("*/")), folder]:
        with suppress(OSError):
            each.rmdir()
