"""The examples of docs/extending.md, run as a user would, with emodsc installed from a wheel."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from shell import Shell, stages_run

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/extending.md").read_text(encoding="utf-8")


def install(folder):
    """Build from a copy, since a build leaves files behind."""
    source = folder / "source"
    for name in ("src", "flows"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", folder / "installed"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    return folder / "installed"


def test_the_documented_plug_ins_train_and_an_edit_or_upgrade_reruns_what_it_affects(tmp_path):
    installed = install(tmp_path)
    shell = Shell(tmp_path, PYTHONPATH=str(installed))
    for name, source in re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (shell.root / name).write_text(source)
    (shell.root / "params.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    shell.run("dvc", "repro")
    assert shell.metrics("mine")["test"]["uar"] > 0.4
    scores = installed / "emodsc/evaluation/intervals.py"
    scores.write_text(re.sub(r"(?m)^(_RESAMPLES = .*)", r"\1 + 0", scores.read_text()))
    with (shell.root / "my_linear.py").open("a") as plug_in:
        plug_in.write("# A comment.\n")
    assert stages_run(shell.run("dvc", "repro")) == ["sources", "evaluate@mine"]
    gain = shell.root / "my_gain.py"
    gain.write_text(gain.read_text().replace("/ 20", "/ 10"))
    output = shell.run("dvc", "repro", "features")
    assert stages_run(output) == ["sources", "plan", "features"]
    assert f"{2 * 168} rows computed" in output
