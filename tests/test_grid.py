"""`emodsc grid` adds valid experiments, and changes nothing else in params.yaml."""

import shlex

import pytest
from dvc.repo import Repo
from typer.testing import CliRunner

from emodsc import EmodscError
from emodsc.cli.main import app
from emodsc.core.yaml_file import read_yaml
from emodsc.pipeline.init import init_workspace

START = """\
# My study
datasets:
    main: &data {corpora: [synthetic],
                 labels: own}      # eight classes
    other: {<<: *data, split: {seed: 1}}
"""
OWN = """\
experiments:
    mine: &unused
        dataset: main
        model: cnn1d
        train: {epochs: 3, learning_rate: 1e-3}   # quick
        # patience: 2
"""
END = "\n# Trimming\ntrim: {mode: none}\n"


@pytest.fixture
def params(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text(START + OWN + END)
    return tmp_path / "params.yaml"


def grid(line):
    return CliRunner().invoke(app, ["grid", *shlex.split(line)], catch_exceptions=False).stdout


def added(params):
    return {k: v for k, v in read_yaml(params)["experiments"].items() if k != "mine"}


def test_each_combination_that_fits_is_one_new_line(params):
    line = "--models svm,cnn2d --features spectral162,image --augment none,noise"
    said = grid(line)
    new = """\
    svm-spectral162: {dataset: main, model: svm, features: [spectral162]}
    svm-spectral162-noise: {dataset: main, model: svm, features: [spectral162], augment: [noise]}
    svm-image: {dataset: main, model: svm, features: [image]}
    svm-image-noise: {dataset: main, model: svm, features: [image], augment: [noise]}
    cnn2d-image: {dataset: main, model: cnn2d, features: [image]}
    cnn2d-image-noise: {dataset: main, model: cnn2d, features: [image], augment: [noise]}
"""
    assert params.read_text() == START + OWN + new + END
    assert "Skipped cnn2d-spectral162.features: the model takes image, not spectral162" in said
    assert "Skipped svm-image: it is there already." in grid(line)
    assert params.read_text() == START + OWN + new + END


@pytest.mark.parametrize(
    "models",
    [
        "cnn1d,cnn2d",
        "' cnn1d , cnn2d, '",
        "'cnn1d cnn2d'",
        "'cnn1d; cnn2d'",
        "[cnn1d,cnn2d]",
        "cnn1d --model cnn2d,cnn1d",
    ],
)
def test_a_list_may_be_typed_in_several_ways(params, models):
    grid(f"--models {models}")
    assert list(added(params)) == ["cnn1d", "cnn2d"]


def test_choices_are_written_as_in_params_yaml(params):
    grid(
        "--datasets main,other --models 'sklearn.svm:SVC,{model: svm, costs: [0.5]}' "
        "--features spectral162+image --set 'train.seeds=[0, 1]'"
    )
    assert added(params)["other-SVC-spectral162_image"] == {
        "dataset": "other",
        "model": "sklearn.svm:SVC",
        "features": ["spectral162", "image"],
        "train": {"seeds": [0, 1]},
    }
    assert added(params)["svm_costs_0_5-spectral162_image"]["model"]["costs"] == [0.5]


def test_an_experiment_is_varied_and_never_replaced(params):
    said = grid("--like mine --augment 'none,[noise,pitch],noise + pitch,{awgn: 2}'")
    assert "Skipped mine: it is there already." in said
    assert {name: each["augment"] for name, each in added(params).items()} == {
        "mine-noise_pitch": ["noise", "pitch"],
        "mine-noise_then_pitch": ["noise+pitch"],
        "mine-awgn_2": {"awgn": 2},
    }
    grid("--like mine --set train.epochs=5")
    assert added(params)["mine-2"]["train"] == {"epochs": 5, "learning_rate": 0.001}
    assert params.read_text().startswith(START + OWN)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--models cnn1d,prob", "unknown model `prob`. Did you mean `probe`"),
        ("--models cnn1d --augment noise,pich", "unknown augmentation `pich`"),
        ("--models svm,cnn1d --features image", "takes spectral162, not image"),
        ("--models cnn1d --datasets mian", "Did you mean `main`"),
        ("--models cnn1d --set train.epoch=3", "unknown key `epoch`"),
        ("--models '[cnn1d'", "not valid YAML"),
        ("--models ''", "is empty"),
        ("--features image", "Give --models"),
        ("--like min", "Did you mean `mine`"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(params, line, said):
    with pytest.raises(EmodscError, match=said):
        grid(line)
    assert params.read_text() == START + OWN + END


def test_a_dry_run_only_shows_the_entries(params):
    assert "  cnn2d: {dataset: main, model: cnn2d}\n" in grid("--models cnn2d --dry-run")
    assert params.read_text() == START + OWN + END


NEW = "cnn2d: {dataset: main, model: cnn2d}"
ONE = "a: {dataset: main, model: cnn1d}"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("experiments:  # none\n", f"experiments:  # none\n  {NEW}\n"),
        ("experiments: {}\n" + END, f"experiments:\n  {NEW}\n" + END),
        (f"experiments: {{{ONE},}}\n", f"experiments: {{{ONE},\n  {NEW},}}\n"),
        (f"experiments:\n  {ONE}", f"experiments:\n  {ONE}\n  {NEW}"),
        (
            "experiments:\n  a: &a {dataset: main, model: cnn1d}\n  b: *a\n" + END,
            f"experiments:\n  a: &a {{dataset: main, model: cnn1d}}\n  b: *a\n  {NEW}\n" + END,
        ),
    ],
)
def test_any_layout_of_the_section_is_kept(params, before, after, newline):
    params.write_text(START + before, "utf-8-sig", newline=newline)
    grid("--models cnn2d")
    assert params.read_bytes() == (START + after).replace("\n", newline).encode("utf-8-sig")


def test_dvc_has_stages_for_the_new_experiments(tmp_path, monkeypatch):
    init_workspace(tmp_path / "new", "starter", [])
    monkeypatch.chdir(tmp_path / "new")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc-site"))
    grid("--models probe --features embedding,spectral162")
    with Repo() as repo:
        names = {stage.name for stage in repo.index.stages if stage.name.startswith("train")}
    assert names == {"train@cnn1d", "train@probe", "train@probe-spectral162"}
