"""What the UI's forms show and do, without a server."""

import base64
import hashlib
import logging
import shutil
import subprocess
import sys
import time

import pytest
from dvc.fs import localfs
from dvc.rwlock import rwlock
from starlette.testclient import TestClient

from emodsc import EmodscError
from emodsc.core import progress
from emodsc.core.yaml_file import with_changes
from emodsc.pipeline.attempts import attempt, undo_changes, value_of
from emodsc.pipeline.init import init_workspace
from emodsc.pipeline.params import load_params
from emodsc.pipeline.workspace import Workspace
from emodsc_flows import commands
from emodsc_flows.fields import form_fields
from emodsc_flows.pages import with_pages

EPOCHS, RATE = "experiments.one.train.epochs", "experiments.one.train.learning_rate"
ONE = "one: {dataset: main, model: cnn1d, train: {epochs: 7}}"


@pytest.fixture
def workspace(tmp_path):
    init_workspace(tmp_path / "workspace", "demo", [f"experiments={{{ONE}}}"])
    return Workspace(tmp_path / "workspace")


def edit(workspace, *changes):
    workspace.params.write_text(with_changes(workspace.params.read_text(), changes))


def values(workspace, *keys):
    return [value_of(load_params(workspace.params), key) for key in keys]


def defaults(workspace, form):
    return {name: field.get("default") for name, field in form_fields(workspace)[form].items()}


def test_fields_hold_the_values_in_force_and_not_those_of_a_run_that_is_going_on(workspace):
    edit(workspace, "datasets.main.split={by: view, views: [noise]}")
    with attempt(workspace, {EPOCHS: 9}, time.time()):
        shown = defaults(workspace, "run_experiment")
    assert shown == {"experiment": "one", "epochs": 7, "learning_rate": 0.0001, "seeds": 1}
    assert defaults(workspace, "run_experiment")["epochs"] == 9
    assert defaults(workspace, "build_dataset")["corpora"] == ["synthetic"]
    assert "view" in form_fields(workspace)["build_dataset"]["split"]["enum"]


def test_values_that_differ_or_that_no_field_can_hold_are_listed_beside_it(workspace):
    edit(workspace, "experiments.one.train.seeds=[3, 7]")
    assert defaults(workspace, "run_experiment")["seeds"] is None
    edit(workspace, "experiments.two={dataset: main, model: svm, features: [spectral162]}")
    fields = form_fields(workspace)["run_experiment"]
    assert "default" not in fields["epochs"]
    assert "7 for one; unused for two" in fields["epochs"]["description"]
    assert "seeds 3, 7 for one; 1 for two" in fields["seeds"]["description"]


def test_an_empty_field_keeps_the_value_from_when_the_run_was_submitted(workspace):
    for given, submitted, expected in (
        ({EPOCHS: 3, RATE: None}, 0, [3, 0.0001]),
        ({EPOCHS: None, RATE: 0.5}, 0, [7, 0.5]),
        ({EPOCHS: None, RATE: None}, 0, [7, 0.0001]),
        ({EPOCHS: 4, RATE: None}, 0, [4, 0.0001]),
        ({EPOCHS: None, RATE: 0.2}, float("inf"), [4, 0.2]),
    ):
        with attempt(workspace, given, submitted):
            pass
        assert values(workspace, EPOCHS, RATE) == expected
    edit(workspace, f"{EPOCHS}=50")
    with attempt(workspace, {EPOCHS: None}, 0):
        assert values(workspace, EPOCHS) == [50]


def test_a_failure_takes_back_the_runs_changes_but_not_the_users(workspace):
    def fail(*edits):
        with attempt(workspace, {EPOCHS: 3, RATE: 0.5}, 0):
            if edits:
                edit(workspace, *edits)
            raise KeyboardInterrupt

    before = workspace.params.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        fail()
    with pytest.raises(EmodscError, match="learning_rate"), attempt(workspace, {RATE: 99}, 0):
        pass
    assert workspace.params.read_bytes() == before
    with pytest.raises(KeyboardInterrupt):
        fail(f"{RATE}=0.25", "trim.mode=none")
    assert values(workspace, EPOCHS, RATE, "trim.mode") == [7, 0.25, "none"]


def test_the_changes_of_a_run_that_was_killed_are_taken_back_later(workspace, tmp_path):
    before = workspace.params.read_bytes()
    with attempt(workspace, {EPOCHS: 3}, 0):
        left = Workspace(shutil.copytree(workspace.root, tmp_path / "left"))
    undo_changes(left)
    assert left.params.read_bytes() == before


def test_a_run_changes_nothing_under_another_dvc_command(workspace):
    (workspace.root / ".dvc/tmp").mkdir(exist_ok=True)
    with (
        rwlock(workspace.root / ".dvc/tmp", localfs, "dvc", [], [str(workspace.features)], False),
        pytest.raises(EmodscError, match="Another DVC command"),
        attempt(workspace, {EPOCHS: 3}, 0),
    ):
        pass
    assert values(workspace, EPOCHS) == [7]


def test_a_failure_gives_every_line_of_the_cause_and_the_next_step(workspace):
    edit(workspace, "datasets.main.corpora=[savee]")
    done = subprocess.run(
        [sys.executable, "-m", "emodsc", "stage", "sources"],
        cwd=workspace.root,
        capture_output=True,
        text=True,
    )
    ending = (
        "ERROR: failed to reproduce 'sources': failed to run: emodsc stage sources, exited with"
    )
    message = commands.failure(["> emodsc stage sources", *done.stderr.splitlines(), f"{ending} 1"])
    assert message == done.stderr.strip().removeprefix("Error: ")
    assert "\nsavee: " in message
    assert "lack of memory" in commands.failure(["epoch 1", f"{ending} -9"])
    assert "KeyError: 3" in commands.failure(["Traceback", "KeyError: 3", f"{ending} 1"])
    assert commands.failure(["ERROR: busy", "Remove it."]) == "busy\nRemove it."


def test_the_bar_follows_what_training_logs(monkeypatch, caplog):
    shown = []
    monkeypatch.setattr(commands, "create_progress_artifact", lambda n, *_: shown.append(n) or 1)
    monkeypatch.setattr(commands, "update_progress_artifact", lambda _, n, text: shown.append(n))
    monkeypatch.setattr(progress, "_EVERY_S", 0)
    with caplog.at_level(logging.INFO, progress.log.name):
        counter = progress.Progress("one", 4)
        counter.advance(note="epoch 1: loss 2.0")
        progress.Progress("Speech2Vec", 10).advance()
        counter.advance()
    bars = commands.Bars()
    for line in ("Running stage 'train@one':", *caplog.messages, "Updating lock file 'dvc.lock'"):
        bars.read(line)
    assert shown == [0, 25, 50, 100]


def test_a_served_page_reaches_audio_outside_the_workspace(tmp_path):
    (reports := tmp_path / "my reports").mkdir()
    (sound := tmp_path / "a clip.wav").write_bytes(b"sound")
    (reports / "index.html").write_text(f'<audio src="{sound.as_uri()}">')
    client = TestClient(with_pages(None, reports, "key"))
    token = hashlib.sha256(base64.b64encode(b"key")).hexdigest()
    page = client.get(f"/files/{token}{reports}/index.html")
    assert client.get(page.text.split('"')[1]).content == b"sound"
