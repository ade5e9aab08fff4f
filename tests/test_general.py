"""The package's ready model, and models from the Hub."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from builders import params_for, run_to_results
from shell import Shell

import emodsc
from emodsc import EmodscError
from emodsc.core.yaml_file import parse_yaml
from emodsc.corpora.voices import generate
from emodsc.inference.find import GENERAL
from emodsc.models.saved import SavedModel
from emodsc.pipeline.init import preset_text
from emodsc.pipeline.params import check_params

ROOT = Path(__file__).parents[1]


def test_general_is_small_and_is_what_its_preset_describes():
    saved, params = SavedModel.read(GENERAL), check_params(parse_yaml(preset_text("general"), ""))
    experiment, (used,), (run,) = params.experiment("general"), saved.inputs, saved.predicting
    assert sum(each.stat().st_size for each in GENERAL.iterdir()) < 2e6
    assert saved.corpora == ["crema_d", "emodb"]
    assert saved.classes == list(params.datasets["main"].labels)
    assert run.model == experiment.describe()["model"]
    assert used["trim"] == params.trim.model_dump()
    assert used["feature"]["revision"] == params.feature("embedding").revision != "main"
    assert experiment.card.strip() in (GENERAL / "README.md").read_text()


def test_a_wheel_holds_it(tmp_path):
    for name in ("src", "flows"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    script = "from setuptools.build_meta import build_wheel; build_wheel('.')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    packed = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {f"emodsc/models/general/{each.name}" for each in GENERAL.iterdir()} <= {*packed}


@pytest.mark.skipif("EMODSC_TEST_HUB" not in os.environ, reason="EMODSC_TEST_HUB is not set")
def test_general_names_the_emotions_of_a_corpus_that_it_never_heard(real_data, tmp_path):
    shell = Shell(tmp_path, HF_HUB_CACHE=os.environ["EMODSC_TEST_HUB"])
    (shell.root / "data/raw/ravdess").symlink_to(real_data / "corpora/ravdess")
    printed = shell.run("emodsc", "evaluate", "general", "ravdess")
    scores = json.loads(printed[printed.index("{") :])
    # Chance is a sixth. The card has the scores on all of the corpus.
    assert min(scores["uar"], scores["adapted"]["uar"]) > 0.5
    angry = next((real_data / "corpora/ravdess").rglob("03-01-05-02-*"))
    assert "| anger " in shell.run("emodsc", "predict", "general", angry).splitlines()[-1]
    # A processor without AVX-512 must pass the self-check too.
    shell.environment |= {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
    shell.environment |= {"MKL_ENABLE_INSTRUCTIONS": "AVX2", "EMODSC_STORE": str(tmp_path / "new")}
    assert "| anger " in shell.run("emodsc", "predict", "general", angry).splitlines()[-1]


def test_a_model_comes_from_the_hub_but_may_name_no_code_or_path(workspace, site, tmp_path):
    def publish(name, **changes):
        facts = json.loads((folder / "model.json").read_text())
        facts["runs"][0] |= changes
        files = {each.name: each.read_bytes() for each in folder.iterdir()}
        for file, content in (files | {"model.json": json.dumps(facts).encode()}).items():
            for revision in ("main", "v1", "a" * 40):
                site.files[f"/lab/{name}/resolve/{revision}/{file}"] = content

    def predict(name, **options):
        return shell.run("emodsc", "predict", name, clip, "--csv", **options).splitlines()[-1]

    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    clip, folder = next(workspace.raw.rglob("*.wav")), workspace.model("one")
    run_to_results(workspace, params_for(experiment={"model": "probe", "features": "spectral162"}))
    site.headers = {"X-Repo-Commit": "a" * 40}
    shell = Shell(tmp_path / "user", HF_ENDPOINT=site.url, HF_HOME=str(tmp_path / "hub"))
    publish("sound")
    assert predict("lab/sound@v1") == predict(str(folder))
    publish("code", model={"model": "sklearn.svm:SVC"})
    assert "would import and run `sklearn.svm:SVC`" in predict("lab/code", fails=True)
    publish("path", weights="../other.safetensors")
    assert "outside its folder" in predict("lab/path", fails=True)
    assert "cannot be fetched from Hugging Face" in predict("lab/absent", fails=True)


@pytest.mark.parametrize("name", ["models/prob", "mine/prob", Path("general"), "a/b/c"])
def test_a_mistyped_path_is_not_sought_on_the_hub(tmp_path, monkeypatch, name):
    (tmp_path / "mine").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(EmodscError, match="has no model.json"):
        emodsc.load_model(name)
