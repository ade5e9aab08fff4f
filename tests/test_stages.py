"""Edits around a stage, failed stages and removed experiments, in a workspace that DVC records."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest
from builders import run_to_features, run_to_results
from dvc.repo import Repo
from shell import stages_run

from emodsc import EmodscError
from emodsc.cli import experiments, stages
from emodsc.core.files import write_json
from emodsc.core.yaml_file import with_changes
from emodsc.corpora.voices import generate
from emodsc.models.saved import SavedModel
from emodsc.pipeline.attempts import attempt
from emodsc.pipeline.clean import clean
from emodsc.pipeline.compare import compare
from emodsc.pipeline.init import git_identity, init_workspace
from emodsc.pipeline.params import load_params
from emodsc.pipeline.plan import make_plan
from emodsc.pipeline.sources import source_of, write_sources
from emodsc.pipeline.stage import running
from emodsc.pipeline.upstream import require_current
from emodsc.pipeline.workspace import Workspace
from emodsc.report.ranking import read_results
from emodsc.report.runs import note_scores

SETTINGS = [
    "datasets.main={corpora: [synthetic], split: {test: 0.25, validation: 0.25}}",
    "datasets.other={corpora: [synthetic], split: {seed: 1, test: 0.25, validation: 0.25}}",
    "experiments={one: {dataset: main, model: svm, features: [spectral162], augment: [noise]},"
    " two: {dataset: main, model: svm, features: [spectral162]}}",
]
PLUG_IN = """
from emodsc.models.baselines.settings import Svm

class Mine(Svm):
    def scale(self):
        return 1
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMODSC_STORE", str(folder / "store"))
        patch.setenv("DVC_SITE_CACHE_DIR", str(folder / "dvc-site"))
        init_workspace(folder / "workspace", "demo", SETTINGS)
        workspace = Workspace(folder / "workspace")
        patch.chdir(workspace.root)
        generate(workspace.raw / "synthetic", speakers=4, takes=1)
        params = load_params(workspace.params)
        write_sources(workspace, params, None)
        run_to_results(workspace, params)
        for name in params.experiments:
            stages.tune(name)
        stages.card()
        stages.report()
        with Repo() as repo:
            repo.commit(force=True)
    return workspace


@pytest.fixture
def workspace(recorded, tmp_path, monkeypatch):
    shutil.copytree(recorded.root, tmp_path / "workspace")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc-site"))
    monkeypatch.chdir(tmp_path / "workspace")
    return Workspace(tmp_path / "workspace")


def edit(workspace, *changes):
    workspace.params.write_text(with_changes(workspace.params.read_text(), changes))


def check(workspace, kind, name="one"):
    require_current(workspace, load_params(workspace.params), kind, name)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("stage", "change"),
    [
        (("train", "one"), "experiments.one.train.seeds=[1]"),
        (("tune", "one"), "experiments.one.model.costs=[3]"),
        (("dataset",), "datasets.other.split.seed=2"),
        (("report",), "experiments.three={dataset: main, model: cnn1d}"),
    ],
)
def test_a_stage_fails_if_its_params_are_edited_while_it_runs(workspace, stage, change):
    with pytest.raises(EmodscError, match="in params.yaml was edited"), running(workspace, *stage):
        edit(workspace, change)


def test_edits_that_do_not_concern_a_stage_or_are_undone_leave_it_alone(workspace):
    text = workspace.params.read_text()
    with running(workspace, "train", "one") as params:
        edit(workspace, "experiments.one.train.seeds=[1]")
        assert params.experiment("one").train.seeds == (0,)
        workspace.params.write_text(f"{text}# A comment.\n")
        edit(workspace, "experiments.two.trian=half typed")


@pytest.mark.parametrize(
    ("stage", "change"),
    [
        (("catalog",), "trim.mode=none"),
        (("dataset",), "datasets.main.split.seed=2"),
        (("plan",), "augmentations.noise.seed=2"),
        (("card",), "augmentations.noise.seed=2"),
        (("train", "one"), "experiments.one.train.seeds=[1]"),
    ],
)
def test_an_edit_between_stages_is_not_filed_under_the_old_settings(workspace, stage, change):
    path = workspace.source(*stage)
    before = path.read_bytes()
    edit(workspace, change)
    with running(workspace, *stage):
        filed = path.read_bytes()
    write_sources(workspace, load_params(workspace.params), None)
    assert before != filed == path.read_bytes()


def test_a_table_edited_and_put_back_while_it_is_read_fails_the_stage(workspace):
    (table := workspace.root / "clips.csv").write_text("path\n")
    edit(workspace, "datasets.main.balance={by: list, clips: clips.csv}")
    with pytest.raises(EmodscError, match="clips.csv was edited"), running(workspace, "dataset"):
        list(map(table.write_text, ["path\nother.wav\n", "path\n"]))


def test_a_plug_in_edited_while_it_trains_fails_the_stage_and_another_module_does_not(
    workspace, monkeypatch
):
    monkeypatch.syspath_prepend(workspace.root)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (plug_in := workspace.root / "edited_model.py").write_text(PLUG_IN)
    (other := workspace.root / "edited_notes.py").write_text("")
    __import__("edited_notes")
    edit(workspace, "experiments.one.model=edited_model:Mine")
    with running(workspace, "train", "one"):
        other.write_text("NOTE = 1\n")
    with pytest.raises(EmodscError, match="code was edited"), running(workspace, "train", "one"):
        plug_in.write_text(PLUG_IN.replace("return 1", "return 2"))


@pytest.mark.parametrize("kind", ["tune", "train", "evaluate"])
@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("experiments.one.augment=[]", "experiments.one.augment"),
        ("augmentations.noise.max_amount=0.5", "augmentations"),
        ("experiments.one.features=[image]", "experiments.one.features"),
        ("features.spectral162.sample_rate=16000", "features"),
        ("trim.mode=none", "trim"),
        ("datasets.main.split.seed=2", "datasets.main"),
        ("experiments.one.dataset=other", "experiments.one.dataset"),
        ("corpora.synthetic.languages=[de]", "corpora.synthetic"),
    ],
)
def test_inputs_made_under_other_settings_are_refused(recorded, tmp_path, kind, change, named):
    (tmp_path / "params.yaml").write_text(with_changes(recorded.params.read_text(), [change]))
    with pytest.raises(EmodscError, match=f"since `{named}` has changed. Run `dvc repro`"):
        require_current(recorded, load_params(tmp_path / "params.yaml"), kind, "one")


@pytest.mark.parametrize(
    ("change", "named", "stale", "in_git"),
    [
        ("experiments.one.model={model: svm, costs: [3]}", "experiments.one", ["one"], True),
        ("experiments.one.augment=[]", "experiments.one", ["one"], True),
        ("datasets.main.split.seed=2", "datasets.main", ["one", "two"], True),
        ("datasets.other.split.seed=2", "", [], True),
        ("augmentations.noise.max_amount=0.5", "augmentations", ["one"], False),
        ("trim.mode=none", "trim", ["one", "two"], False),
    ],
)
def test_scores_from_other_settings_are_not_ranked(workspace, change, named, stale, in_git):
    edit(workspace, change)
    if in_git:
        shutil.rmtree(workspace.root / "data")
        shutil.rmtree(workspace.features)
    rankings, left_out = read_results(workspace, load_params(workspace.params))
    assert left_out == dict.fromkeys(
        stale, f"Out of date, since `{named}` has changed. Run `dvc repro`."
    )
    assert sum(map(len, rankings)) == 2 - len(stale)


def test_only_current_scores_get_figures(workspace, tmp_path, capsys):
    edit(workspace, "experiments.one.augment=[]")
    experiments.results("markdown", tmp_path / "figures")
    figures = {each.name for each in (tmp_path / "figures").iterdir()}
    assert figures == {"main-ranking.pdf", "two-confusion.pdf"}
    assert "Left out: one. Out of date" in capsys.readouterr().out


def test_scores_of_an_earlier_model_or_data_set_are_not_ranked(workspace):
    params = load_params(workspace.params)
    (workspace.model("one") / "notes.txt").write_text("Trained again")
    with Repo() as repo:
        repo.commit("train@one", force=True)
    assert "models/one has changed" in read_results(workspace, params).left_out["one"]
    workspace.dataset("other").replace(workspace.dataset("main"))
    assert "main.parquet has changed" in read_results(workspace, params).left_out["two"]


def test_a_new_plan_does_not_pass_for_new_features(workspace):
    edit(workspace, "augmentations.noise.max_amount=0.5")
    write_json(workspace.plan, make_plan(workspace, load_params(workspace.params)))
    with pytest.raises(EmodscError, match="the plan has changed"):
        check(workspace, "train")


def test_features_are_not_built_from_a_plan_that_lacks_an_experiment(workspace):
    edit(workspace, "experiments.two.augment=[pitch]")
    with pytest.raises(EmodscError, match="two needs rows that are not in the plan"):
        stages.features()


def test_training_needs_no_audio_and_ignores_what_others_use(workspace):
    shutil.rmtree(workspace.raw)
    edit(workspace, "datasets.other.split.seed=5", "experiments.two.augment=[pitch]")
    edit(workspace, "features.mel.bands=40", "experiments.one.model.costs=[3]")
    stages.train("one")
    (run,) = json.loads((workspace.model("one") / "model.json").read_text())["runs"]
    assert run["model"]["costs"] == [3]
    source = source_of(workspace, load_params(workspace.params), "train", "one")
    assert json.loads(workspace.source("train", "one").read_text()) == source


def test_a_model_is_not_scored_or_trained_past_a_stage_that_is_out_of_date(workspace):
    check(workspace, "evaluate")
    edit(workspace, "experiments.one.train.seeds=[1]")
    with pytest.raises(EmodscError, match="--single-item train@one evaluate@one`"):
        check(workspace, "evaluate")
    edit(workspace, "experiments.one.tune={space: {model.costs: [[1], [2]]}}")
    with pytest.raises(EmodscError, match="--single-item tune@one train@one`"):
        check(workspace, "train")
    edit(workspace, "experiments.two.augment=[noise]")
    run_to_features(workspace, load_params(workspace.params))
    with pytest.raises(EmodscError, match="train@two is out of date, since features/index/two"):
        check(workspace, "evaluate", "two")


def test_a_failed_stage_puts_its_last_outputs_back(workspace, monkeypatch):
    before = files_in(workspace.model("one"))
    shutil.rmtree(workspace.model("one"))
    write_json(workspace.model("one") / "half-done.json", {})
    monkeypatch.setenv("DVC_STAGE", "train@one")
    edit(workspace, "experiments.one.augment=[]")
    with pytest.raises(EmodscError, match="augment"):
        stages.train("one")
    assert files_in(workspace.model("one")) == before != {}


@pytest.mark.parametrize(
    ("stage", "module", "ending"),
    [("train", "training", "SIGKILL"), ("evaluate", "evaluation", "SIGHUP")],
)
def test_a_stage_that_is_ended_from_outside_leaves_the_last_outputs(
    workspace, monkeypatch, stage, module, ending
):
    folder = workspace.model("one") if stage == "train" else workspace.report("one")
    (folder / ".gitignore").unlink(missing_ok=True)
    before = files_in(folder)
    shutil.rmtree(folder)
    monkeypatch.setenv("DVC_STAGE", f"{stage}@one")
    program = f"""
import signal, sys, types
from emodsc.cli import stages
signal.signal(signal.SIGHUP, signal.SIG_DFL)
work = sys.modules["emodsc.pipeline.{module}"] = types.ModuleType("work")
work.{stage}_experiment = lambda *_: signal.raise_signal(signal.{ending})
import emodsc.pipeline; emodsc.pipeline.{module} = work
stages.{stage}("one")
"""
    code = subprocess.run([sys.executable, "-c", program]).returncode
    assert code == {"SIGKILL": -9, "SIGHUP": 129}[ending]
    assert files_in(folder) == before != {}


def test_a_new_model_takes_the_place_of_the_last(workspace):
    edit(workspace, "experiments.one.train.seeds=[4]")
    stages.train("one")
    assert [run.seed for run in SavedModel.read(workspace.model("one")).runs] == [4]
    assert not list(workspace.model("one").glob("*seed0*"))
    assert not list(workspace.root.glob("models/.*.tmp"))


def test_a_run_from_a_form_that_stops_after_training_leaves_the_model_that_was_scored(workspace):
    def stopped():
        with attempt(workspace, {"experiments.one.train.seeds": [4]}, 0):
            stages.train("one")
            with Repo() as repo:
                repo.commit("train@one", force=True)
            shutil.rmtree(workspace.features)
            raise KeyboardInterrupt

    def kept():
        lock = (workspace.root / "dvc.lock").read_bytes()
        return lock, files_in(workspace.root / "models"), files_in(workspace.features)

    shutil.rmtree(workspace.model("two"))
    before = kept()
    with pytest.raises(KeyboardInterrupt):
        stopped()
    assert kept() == before


def test_the_table_of_runs_has_each_score_from_a_terminal_once(workspace):
    note_scores(workspace)
    rows = note_scores(workspace, "a run", "two")
    assert [row["Run"] for row in rows] == ["a run", "terminal", "terminal"]
    (one,) = (row for row in rows if row["Experiment"] == "one")
    assert (one["Epochs"], one["Seeds"]) == ("", "0")
    assert "augment noise" in one["Setup"]


def test_clean_removes_what_the_stages_wrote_for_a_dropped_experiment(workspace):
    kept = files_in(workspace.model("two")) | files_in(workspace.report("two"))
    assert clean(workspace, ["two"]) == ([workspace.model("one"), workspace.report("one")], [])
    assert not list(workspace.root.glob("data/*/one.json"))
    assert (workspace.root / "models/.gitignore").read_text() == "/two\n"
    assert files_in(workspace.model("two")) | files_in(workspace.report("two")) == kept
    assert clean(workspace, ["two"]) == ([], [])


def test_clean_leaves_the_users_own_files(workspace):
    shutil.copytree(workspace.model("one"), workspace.model("backup"))
    own = files_in(workspace.model("backup"))
    for path in (workspace.model("one") / "notes.txt", workspace.report("one") / "metrics.json"):
        path.unlink(missing_ok=True)
        own[path] = b"Mine."
        path.write_bytes(own[path])
    assert clean(workspace, [])[1] == [workspace.model("one"), workspace.report("one")]
    left = files_in(workspace.root / "models") | files_in(workspace.report("one"))
    del left[workspace.root / "models/.gitignore"]
    assert left == own


def test_compare_says_what_to_commit(workspace, monkeypatch):
    for name, value in git_identity(workspace.root).items():
        monkeypatch.setenv(name, value)

    def commit(*paths):
        subprocess.run(["git", "add", *paths], check=True)
        subprocess.run(["git", "commit", "-qmrun"], check=True)

    commit("dvc.lock", "reports/one/.gitignore")
    with pytest.raises(EmodscError, match="^main has no .* reports/one, .*`git add reports`"):
        compare(workspace.root, "main", "workspace")
    commit("reports")
    assert {row[0] for row in compare(workspace.root, "main", "workspace").scores} == {"one", "two"}


def imports_of(*command, **variables):
    """Return the command's output, and the modules that it and its children import."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "PATH": path} | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert not done.returncode, done.stderr[-2000:]
    return done.stdout, set(re.findall(r"(?m)^import time:.*\| +(\S+)$", done.stderr))


SLOW = {"prefect", "numba", "pandas", "sklearn", "torch._dynamo"}


@pytest.mark.parametrize(
    ("stage", "unused"),
    [
        *((each, {"polars", "pyarrow", "scipy"}) for each in ("plan", "tune one")),
        *((each, {"scipy"}) for each in ("features", "train one")),
        ("evaluate one", set()),
    ],
)
def test_a_stage_with_nothing_to_compute_imports_nothing_slow(recorded, workspace, stage, unused):
    if "train" in stage and shutil.which("nvidia-smi"):
        pytest.skip("only torch can say whether it can use this machine's card")
    store = str(recorded.root.parent / "store")
    _, imported = imports_of("emodsc", "stage", *stage.split(), EMODSC_STORE=store)
    assert "pydantic" in imported
    assert imported & {"torch", *SLOW, *unused} == set()


def test_a_new_experiment_starts_no_server_and_leaves_the_card(recorded, workspace, store):
    # A copy of the audio would count as changed.
    shutil.rmtree(workspace.raw)
    workspace.raw.symlink_to(recorded.raw)
    shutil.copytree(recorded.root.parent / "store", store)
    edit(workspace, "experiments.new={dataset: main, model: probe, features: [spectral162]}")
    output, imported = imports_of("dvc", "repro")
    own = {f"{kind}@new" for kind in ("tune", "train", "evaluate")}
    assert set(stages_run(output)) == {"sources", "features", "report", *own}
    assert imported & {"torch", *SLOW} == {"torch"}
    assert not (store / "prefect").exists()


def test_dvc_does_not_take_the_template_in_a_checkout_for_a_pipeline(workspace):
    (template := workspace.root / "src/emodsc/pipeline/template").mkdir(parents=True)
    shutil.copy("dvc.yaml", template)
    with Repo() as repo:
        assert {stage.relpath for stage in repo.index.stages} == {"dvc.yaml"}
