"""What an edit of emodsc, an upgrade or one more seed makes stale, and what is then reused."""

import json
import re
import shutil
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import pytest
from builders import params_for, run_catalog, run_to_features, voice, write_clip
from forgetting import forget_code
from test_training import count_steps, prepare

import emodsc
from emodsc import EmodscError
from emodsc.core import code_modules
from emodsc.corpora.voices import generate
from emodsc.pipeline.plan import make_plan
from emodsc.pipeline.sources import source_of, write_sources
from emodsc.pipeline.training import train_experiment, tune_experiment
from emodsc.store.prune import prune

MODELS = ("fused", "transformer", "vgg16")
TUNE = {"trials": 2, "space": {"batch_size": [32, 64]}}
ROWS = {f"{name} rows" for name in ("spectral162", "image", "mel", "noisy mel")} | {"plan"}
RESAMPLING = ROWS | {"catalog", "features", "card", *(f"train@{model}" for model in MODELS)}
ALL = {f"{stage}@{model}" for stage in ("tune", "train", "evaluate") for model in MODELS}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of emodsc to edit, from which the keys are read."""
    source, ignored = Path(emodsc.__file__).parent, shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(source, tmp_path / "emodsc", ignore=ignored)
    monkeypatch.setattr(code_modules, "_PACKAGE", copy)
    forget_code()
    yield copy
    forget_code()


def edit(package, file, old, new):
    text, count = re.subn(old, new, (package / file).read_text(encoding="utf-8"))
    assert count
    (package / file).write_text(text, encoding="utf-8")
    forget_code()


@pytest.fixture
def stale(workspace, package):
    """Return a function that names the rows and stages whose keys have changed."""
    write_clip(workspace.raw / "emodb/03a01Wa.wav", voice())
    experiments = {name: {"dataset": "main", "model": name, "tune": TUNE} for name in MODELS}
    experiments["vgg16"]["augment"] = ["noise"]
    params = params_for(["emodb"], experiments=experiments)

    def keys():
        stages = ["catalog", "dataset", "plan", "features", "card", "report", *ALL]
        found = {each: source_of(workspace, params, *each.split("@")) for each in stages}
        for key, recipe in make_plan(workspace, params)["recipes"].items():
            found[f"{'noisy ' * bool(recipe['steps'])}{recipe['feature']['feature']} rows"] = key
        return found

    before = keys()
    return lambda: {name for name, key in keys().items() if key != before[name]}


def test_harmless_edits_all_over_the_package_make_nothing_stale(package, stale):
    for file in package.rglob("*.py"):
        text = file.read_text(encoding="utf-8")
        text = re.sub(r'(?m)^( *)"""(?=\w)', r'\1"""Reworded. ', text)
        text = re.sub(r'((?:Error|Diverged|Leak|\blog\.\w+)\(\s*f?")', r"\1Reworded. ", text)
        text = text.replace(") -> Floats:", ") -> object:").replace("\n\n", "\n\n\n# More.\n")
        file.write_text(text + "class New:\n    size = 1\n", encoding="utf-8")
    edit(
        package,
        "features/registry.py",
        r'( +)"mel": ',
        r'\1"new": "emodsc.features.mel:New",\n\g<0>',
    )
    edit(package, "corpora/known.py", r"        SYNTHETIC,", r"\g<0> replace(TESS, name='new'),")
    edit(package, "corpora/emodb.py", r'citation=\(?\s*"', r"\g<0>See ")
    edit(package, "corpora/tess.py", r"return None", "return 0")
    for plumbing in ("errors", "files", "hashing", "settings", "workers", "folders"):
        edit(package, f"core/{plumbing}.py", r"return ", "return 0 or ")
    assert stale() == set()


def test_modules_may_move(package, stale):
    moves = {"core.errors": "core.faults", "models.layers.cpu": "dropping"}
    for old, new in (moves | {"features.chroma": "audio.pitch_classes"}).items():
        (package / f"{old.replace('.', '/')}.py").rename(package / f"{new.replace('.', '/')}.py")
        for file in package.rglob("*.py"):
            file.write_bytes(
                file.read_bytes().replace(f"sc.{old} ".encode(), f"sc.{new} ".encode())
            )
    forget_code()
    assert stale() == set()


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("features/chroma.py", {"spectral162 rows", "plan"}),
        ("augment/noise.py", {"noisy mel rows", "plan", "card"}),
        ("audio/resample.py", RESAMPLING),
        ("models/parallel/vision.py", {"tune@vgg16", "train@vgg16", "evaluate@vgg16"}),
        ("training/loop.py", {each for each in ALL if "evaluate" not in each}),
        ("evaluation/intervals.py", {each for each in ALL if "evaluate" in each} | {"report"}),
        ("corpora/emodb.py", {"catalog", "dataset"}),
        ("dataset/split.py", {"dataset"}),
    ],
)
def test_an_edit_of_the_logic_makes_its_users_stale_and_no_others(package, stale, file, expected):
    edit(package, file, r"(?m)^( +return )", r"\g<1>0 or ")
    assert stale() == expected


@pytest.mark.parametrize(
    ("library", "suffix", "expected"),
    [
        ("torch", "+cu130", set()),
        ("torch", ".1", ALL | {"report"}),
        ("soxr", ".1", RESAMPLING),
        ("soundfile", ".1", {"catalog", "features", "card", "report"}),
        ("silero-vad", ".1", {"catalog"}),
        ("optuna", ".1", {each for each in ALL if "tune" in each}),
        ("pydantic", ".1", set()),
    ],
)
def test_an_upgrade_makes_its_users_stale(stale, monkeypatch, library, suffix, expected):
    def upgraded(name):
        facts = installed(name).metadata
        if facts["Name"] == library:
            facts.replace_header("Version", facts["Version"].partition("+")[0] + suffix)
        return SimpleNamespace(metadata=facts)

    installed = metadata.distribution
    monkeypatch.setattr(metadata, "distribution", upgraded)
    forget_code()
    assert stale() == expected


def test_an_edited_template_makes_the_pages_stale(package, stale):
    edit(package, "report/templates/page.html", "<body", "<body ")
    assert stale() == {"card", "report"}


def test_files_are_measured_again_only_if_the_measuring_changes(workspace, package, store):
    def remembered():
        run_catalog(workspace, params_for())
        return [file.stat().st_ino for file in sorted(store.glob("measures/*"))]

    generate(workspace.raw / "synthetic", speakers=1, takes=1)
    before = remembered()
    edit(package, "dataset/measures.py", '^"""', '"""Reworded. ')
    assert remembered() == before
    # The reason for leaving a file out is a result, and no mere message.
    edit(package, "audio/speech.py", r'raise UnusableAudio\(f?"', r"\g<0>Reworded. ")
    assert remembered() != before


def test_a_citation_rewrites_only_the_cards(workspace):
    def sources(citation):
        own = {"mine": {"label_folders": True, "citation": citation}}
        write_sources(workspace, params_for(["mine"], corpora_options=own), None)
        return {file: file.read_text() for file in workspace.root.glob("data/sources/**/*.json")}

    write_clip(workspace.raw / "mine/anger/a.wav", voice())
    changed = {file for file, _ in sources("Old").items() ^ sources("New").items()}
    assert changed == {workspace.source("card"), workspace.source("train", "one")}


def train(workspace, monkeypatch, **settings):
    """Run the two stages as DVC does, and return their steps and the model's files."""
    given = {"augment": [], "tune": TUNE, "train": {"epochs": 2, "device": "cpu", **settings}}
    params = params_for(experiment=given)
    write_sources(workspace, params, None)
    shutil.rmtree(workspace.model("one"), ignore_errors=True)
    steps = []
    for stage in (tune_experiment, train_experiment):
        steps.append(count_steps(monkeypatch))
        stage(workspace, "one", params.experiment("one"))
    files = {file.name: file.read_bytes() for file in workspace.model("one").iterdir()}
    return list(map(len, steps)), files


def test_one_more_seed_trains_that_seed_alone_and_equals_a_fresh_run(workspace, store, monkeypatch):
    prepare(workspace, experiment={"augment": []})
    (tuning, one_run), _ = train(workspace, monkeypatch, seeds=[1])
    steps, files = train(workspace, monkeypatch, seeds=[0, 1])
    assert steps == [0, one_run]
    assert min(tuning, one_run) > 0
    for folder in (store / "runs", store / "tuning", workspace.model("one")):
        shutil.rmtree(folder)
    workspace.tuned("one").unlink()
    assert train(workspace, monkeypatch, seeds=[0, 1]) == ([tuning, 2 * one_run], files)


def test_runs_are_reused_when_pulled_and_not_when_stale_or_damaged(
    workspace, package, store, monkeypatch
):
    prepare(workspace, experiment={"augment": []})
    steps, files = train(workspace, monkeypatch)
    shutil.rmtree(store)
    edit(package, "tasks/classes.py", "np.inf", "1e30")
    edit(package, "models/card.py", "Networks averaged", "Networks")
    edit(package, "training/fit.py", "%s: kept", "%s: took")
    assert train(workspace, monkeypatch) == ([0, 0], files)
    (workspace.model("one") / "fold0-seed0.safetensors").write_bytes(b"damaged")
    assert train(workspace, monkeypatch) == ([0, steps[1]], files)
    assert train(workspace, monkeypatch, learning_rate=0.1)[0] == steps
    for file in ("training/loop.py", "models/combined_cnn/network.py"):
        edit(package, file, r"(?m)^( +return )", r"\g<1>0 or ")
        assert train(workspace, monkeypatch)[0] == steps
    write_clip(next(workspace.raw.rglob("*.wav")), voice())
    run_to_features(workspace, params_for())
    assert train(workspace, monkeypatch)[0] == steps


def test_pruning_removes_the_runs_that_no_model_holds(workspace, store, monkeypatch):
    prepare(workspace, experiment={"augment": []})
    train(workspace, monkeypatch, seeds=[0, 1])
    _, files = train(workspace, monkeypatch, seeds=[1])
    assert prune() > len(files["fold0-seed1.safetensors"])
    (run,) = json.loads(files["model.json"])["runs"]
    assert [folder.name for folder in store.glob("runs/*")] == [run["key"]]


@pytest.mark.parametrize("seeds", [3, "3", 3.0])
def test_a_count_of_seeds_is_refused_with_the_list_to_write(seeds):
    with pytest.raises(EmodscError, match=r"seeds: .*`\[0, 1, 2\]` for 3 runs, or `\[3\]`"):
        params_for(experiment={"train": {"seeds": seeds}})
