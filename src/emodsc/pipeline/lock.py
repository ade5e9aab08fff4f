"""What dvc.lock says that each stage read and wrote, and DVC's cached copies of that."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from emodsc.core.files import file_digest, link
from emodsc.core.yaml_file import parse_yaml


class Lock:
    def __init__(self, root: Path) -> None:
        self._root, path = root, root / "dvc.lock"
        document = parse_yaml(path.read_bytes(), path.name) if path.exists() else None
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

    @cached_property
    def _cache(self) -> Path:
        # A tenth of the time that opening the repository takes.
        from dvc.config import Config

        own = next(filter(Path.is_dir, (p / ".dvc" for p in (self._root, *self._root.parents))))
        return Path(Config(str(own))["cache"].get("dir", own / "cache"), "files/md5")


def has_md5(path: Path, md5: str) -> bool:
    return path.is_file() and file_digest(path, "md5") == md5


@contextmanager
def dvc_repo(root: Path) -> Iterator[Any]:
    """The import takes a second, so it waits until it is needed."""
    from dvc.repo import Repo

    with Repo(str(root)) as repo:
        yield repo
