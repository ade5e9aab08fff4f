"""The examples of docs/extending.md, run as a user would, with emodsc installed from a wheel."""

import re
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
import soundfile
from builders import params_for, run_catalog, run_to_features, voice, write_clip
from forgetting import forget_code
from owners_site import zipped
from shell import Shell, stages_run

from emodsc import EmodscError
from emodsc.corpora.download.fetch import download_collection
from emodsc.corpora.voices import generate
from emodsc.dataset.catalog import usable
from emodsc.pipeline.plan import make_plan
from emodsc.pipeline.sources import source_of, write_sources

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/extending.md").read_text(encoding="utf-8")


def write_examples(folder):
    for name, source in re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        (folder / name).write_text(source)


def write_sessions(folder, scratch, **size):
    """Join each synthetic speaker's clips into one recording, with its labels beside it."""
    generate(scratch, **size)
    for speaker, files in groupby(sorted(scratch.iterdir()), lambda file: file.name.split("_")[1]):
        parts, lines, start = [], [], 0
        for file in files:
            parts.append(soundfile.read(file, dtype="int16")[0])
            end = start + len(parts[-1])
            lines.append(f"{start / 16_000}\t{end / 16_000}\t{file.name.split('_')[2].title()}\n")
            start = end
        write_clip(folder / f"{speaker}.wav", np.concatenate(parts))
        (folder / f"{speaker}.txt").write_text("".join(lines))


@pytest.fixture
def examples(workspace, monkeypatch):
    write_examples(workspace.root)
    monkeypatch.syspath_prepend(workspace.root)
    yield
    for file in workspace.root.glob("my_*.py"):
        sys.modules.pop(file.stem, None)
    forget_code()


@pytest.fixture
def sessions(workspace, examples, tmp_path):
    write_sessions(workspace.raw / "lab", tmp_path / "clips", speakers=1, takes=1)
    return workspace.raw / "lab"


def lab(**settings):
    return params_for(
        ["lab"], corpora_options={"lab": {"corpus": "my_sessions:Sessions", **settings}}
    )


def test_a_recording_gives_the_clips_that_its_files_would(workspace, sessions, tmp_path):
    (tmp_path / "clips").rename(workspace.raw / "synthetic")
    expected = run_catalog(workspace, params_for()).select("source_label", "audio_hash")
    write_clip(sessions / "m9.wav", voice())
    (sessions / "m9.txt").touch()
    catalog = run_catalog(workspace, lab())
    clips = usable(catalog).filter(speaker="lab/f1").select("source_label", "audio_hash")
    assert sorted(clips.rows()) == sorted(expected.rows())
    assert catalog.drop_nulls("excluded")["clip_id", "excluded"].rows() == [
        ("lab/m9.wav", "no label")
    ]


def test_a_corpus_has_its_logic_settings_and_label_files_in_the_catalogs_key(workspace, sessions):
    def key(**settings):
        forget_code()
        return str(source_of(workspace, lab(**settings), "catalog"))

    code = workspace.root / "my_sessions.py"
    keys = [key()]
    code.write_text(code.read_text() + "# A comment.\n")
    assert key(citation="New") == keys[0]
    keys.append(key(separator=","))
    code.write_text(code.read_text().replace("path.stem", "path.name"))
    keys.append(key())
    (sessions / "f1.txt").write_text("0\t1\tanger\n")
    assert len({*keys, key()}) == 4


def test_a_corpus_that_is_misnamed_fails_or_spells_a_speaker_twice_is_named(workspace, sessions):
    with pytest.raises(EmodscError, match="corpora.lab: .* subclass of .*CorpusRecipe .* `clips`"):
        lab(corpus="my_gain:Gain")
    with pytest.raises(EmodscError, match="lab: Sessions.clips failed with ValueError"):
        run_catalog(workspace, lab(separator=","))
    for suffix in (".wav", ".txt"):
        shutil.copy(sessions / f"f1{suffix}", sessions / f"f01{suffix}")
    with pytest.raises(EmodscError, match="`lab/f01` and `lab/f1` may be one person"):
        run_catalog(workspace, lab())


CAFES = """
from emodsc.corpora.download.source import Collection, Route, Source

CAFES = Collection(name="cafes", source=Source((Route("http://127.0.0.1/unused"),), megabytes=1))


class Cafes(Babble):
    def downloads(self):
        return (CAFES,)

    def pinned(self, user):
        return self.model_copy(update={"sounds": pin(user, CAFES)})
"""


def test_a_transform_has_its_audio_downloaded_and_in_its_key(workspace, examples, site):
    def download(names):
        for name in names:
            download_collection(params.collection(name), lambda parts: [each() for each in parts])

    with (workspace.root / "my_babble.py").open("a") as code:
        code.write(CAFES)
    sound = write_clip(workspace.root / "people/a.wav", voice(1))
    site.files["/cafes.zip"] = zipped({"a.wav": sound.read_bytes()})
    generate(workspace.raw / "synthetic", speakers=3, takes=1)
    params = params_for(
        experiment={"augment": ["babble", "cafes"]},
        corpora_options={"cafes": {"mirror": f"{site.url}/cafes.zip"}},
        augmentations={
            name: {"transform": f"my_babble:{name.title()}", "folder": "people"}
            for name in ("babble", "cafes")
        },
    )
    write_sources(workspace, params, download)
    assert run_to_features(workspace, params) > 0
    before = make_plan(workspace, params)["recipes"]
    write_clip(sound, voice(2))
    after = make_plan(workspace, params)["recipes"]
    assert [after[key]["view"] for key in after.keys() - before.keys()] == ["babble"]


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
    write_examples(shell.root)
    write_sessions(shell.root / "data/raw/sessions", tmp_path / "clips")
    (shell.root / "params.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    shell.run("dvc", "repro")
    assert shell.metrics("mine")["test"]["uar"] > 0.4
    scores = installed / "emodsc/evaluation/intervals.py"
    scores.write_text(re.sub(r"(?m)^(_RESAMPLES = .*)", r"\1 + 0", scores.read_text()))
    with (shell.root / "my_linear.py").open("a") as plug_in:
        plug_in.write("# A comment.\n")
    assert stages_run(shell.run("dvc", "repro")) == ["sources", "evaluate@mine", "report"]
    gain = shell.root / "my_gain.py"
    gain.write_text(gain.read_text().replace("/ 20", "/ 10"))
    output = shell.run("dvc", "repro", "features")
    assert stages_run(output) == ["sources", "plan", "features"]
    assert f"{2 * 168} rows computed" in output
