"""What dvc.lock says that each stage read and wrote, and DVC's cached copies of that."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest, link, replacing
from emodsc.core.yaml_file import parse_yaml


class Lock:
    def __init__(self, root: Path) -> None:
        self._root, path = root, root / "dvc.lock"
        self._text = path.read_bytes() if path.exists() else b""
        document = parse_yaml(self._text, path.name)
        self.stages: dict[str, dict[str, Any]] = (document or {}).get("stages", {})

    def param(self, stage: str, key: str) -> Any:
        """Return a section of params.yaml as it was when `stage` last ran, or None."""
        return self.stages.get(stage, {}).get("params", {}).get("params.yaml", {}).get(key)

    def changed_inputs(self, stage: str, paths: list[Path]) -> list[Path]:
        """Return those of `paths` that `stage` read, and that have other content by now."""
        read = {self._root / dep["path"]: dep for dep in self.stages.get(stage, {}).get("deps", ())}
        return [p for p in paths if p in read and p.exists() and not has_md5(p, read[p]["md5"])]

    def outputs(self, stage: str) -> Iterator[tuple[Path, dict[Path, str]]]:
        """Yield each output with the MD5 of its files. A folder's are known from the cache."""
        for out in self.stages.get(stage, {}).get("outs", ()):
            path, md5 = self._root / out["path"], out["md5"]
            if not md5.endswith(".dir"):
                yield path, {path: md5}
            elif (listing := self._cache / md5[:2] / md5[2:]).exists():
                yield (
                    path,
                    {path / f["relpath"]: f["md5"] for f in json.loads(listing.read_bytes())},
                )
            else:
                yield path, {}

    def restore(self, stage: str) -> None:
        """Put back what `stage` last wrote. `dvc checkout` refuses while the stage is running."""
        for out, files in self.outputs(stage):
            if files and out.is_dir():
                shutil.rmtree(out)
            for path, md5 in files.items():
                if (cached := self._cache / md5[:2] / md5[2:]).exists():
                    link(cached, path)
                elif path == out:
                    # A clone has the metrics and plots in Git alone.
                    subprocess.run(["git", "restore", path], cwd=self._root, capture_output=True)

    def present(self) -> list[str]:
        """Return the stages whose outputs are in the workspace."""
        return [
            name
            for name, stage in self.stages.items()
            if all((self._root / out["path"]).exists() for out in stage.get("outs", ()))
        ]

    def roll_back(self, stages: list[str]) -> None:
        """Make dvc.lock, and the outputs of `stages`, what they were when it was read."""
        with self.held():
            now = Lock(self._root)
            for stage in stages:
                files = (path for _, files in self.outputs(stage) for path in files)
                if now.stages.get(stage) != self.stages[stage] or not all(map(Path.exists, files)):
                    self.restore(stage)
            if self._text:
                with replacing(self._root / "dvc.lock") as temporary:
                    temporary.write_bytes(self._text)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep DVC from running any stage. It is an error if one is running."""
        from dvc.fs import localfs
        from dvc.lock import LockError
        from dvc.rwlock import rwlock

        (folder := Path(self._config.dvc_dir, "tmp")).mkdir(exist_ok=True)
        by_link = self._config["core"].get("hardlink_lock", False)
        with ExitStack() as stack:
            try:
                stack.enter_context(
                    rwlock(folder, localfs, "emodsc", [], [str(self._root)], by_link)
                )
            except LockError:
                raise EmodscError(
                    "Another DVC command is running in this workspace. Retry once it has ended."
                ) from None
            yield

    @cached_property
    def _config(self) -> Any:
        """It takes a tenth of the time that opening the repository does."""
        from dvc.config import Config

        folders = (each / ".dvc" for each in (self._root, *self._root.parents))
        return Config(str(next(filter(Path.is_dir, folders), self._root / ".dvc")))

    @property
    def _cache(self) -> Path:
        default = Path(self._config.dvc_dir, "cache")
        return Path(self._config["cache"].get("dir", default), "files/md5")


def has_md5(path: Path, md5: str) -> bool:
    return path.is_file() and file_digest(path, "md5") == md5


@contextmanager
def dvc_repo(root: Path) -> Iterator[Any]:
    """The import takes a second, so it waits until it is needed."""
    from dvc.repo import Repo

    with Repo(str(root)) as repo:
        yield repo
