import subprocess

import pytest
from dvc.utils.hydra import apply_overrides

from emodsc import EmodscError
from emodsc.core.yaml_file import parse_yaml, with_changes
from emodsc.pipeline.init import init_workspace, preset_text
from emodsc.pipeline.params import check_params, load_params
from emodsc.pipeline.plan import make_plan
from emodsc.pipeline.workspace import Workspace

PAPERS = ["paper-combined-cnn", "paper-parallel", "paper-dual-encoder"]


def changed(*changes, preset="emodsc"):
    return check_params(parse_yaml(with_changes(preset_text(preset), changes), "params.yaml"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("trm={}", "unknown key `trm`. Did you mean `trim`"),
        ("experiments.fused.train.epoch=3", "experiments.fused.train: .*Did you mean `epochs`"),
        ("experiments.fused.train.epochs=0", "train.epochs: .*greater than or equal to 1, not 0"),
        ("experiments.fused.model=fusd", "Did you mean `fused`"),
        ("experiments.fused.dataset=mian", "unknown data set `mian`"),
        ("experiments.fused.augment=[nose]", "Did you mean `noise`"),
        ("features.image.sise=3", "features.image: .*Did you mean `size`"),
        ("datasets.main.corpora=[ravdes]", "Did you mean `ravdess`"),
        ("datasets.main.split.test=0.95", "nothing to train on"),
        ("experiments.a;b={dataset: main, model: cnn1d}", "cannot be a name"),
        ("experiments.fused.augment={pitch: 2}", "copies would be identical"),
        ("experiments.fused.augment=specaugment+awgn", "must come last"),
        ("experiments.fused.features=[image, mel]", "takes image, spectral162, not image, mel"),
        ("experiments.fused.model=absent.module:Net", "cannot import `absent.module:Net`"),
        ("experiments.fused.model=json:loads", "must be a subclass of emodsc.models.base.Model"),
        ("experiments.fused.tune.space={learnig_rate: [1]}", "Did you mean `learning_rate`"),
        ("experiments.fused.tune.space={batch_size: [0]}", "batch_size: .*not 0"),
        ("augmentations.awgn.min_snr_db=40", "must not be above `max_snr_db`"),
        ("version=2", "version 2, from a newer emodsc. This one reads 1. Upgrade emodsc.$"),
        ("version=one", "version 'one', which no emodsc writes. This one reads 1. Correct it"),
        ("trim", "give KEY=VALUE"),
        ("trim=[", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(change, message):
    with pytest.raises(EmodscError, match=message):
        changed(change)


def test_a_change_inside_a_short_form_keeps_it():
    params = changed("experiments.cnn_transformer.model.frames=200")
    assert params.experiment("cnn_transformer").describe()["model"] == {
        "model": "cnn_transformer",
        "frames": 200,
    }


def test_dvc_sets_a_models_settings_in_the_long_form_and_the_short_form_is_explained(tmp_path):
    (path := tmp_path / "params.yaml").write_text(
        with_changes(preset_text("demo"), ["experiments.svm={dataset: main, model: svm}"])
    )
    short = path.read_text()
    apply_overrides(path, ["+experiments.svm.model.costs=[100]"])
    with pytest.raises(EmodscError, match="experiments.svm.model: .* erases it .*{model: svm, "):
        load_params(path)
    path.write_text(short)
    for change, costs in (("model={model: svm, costs: [100]}", 100), ("model.costs=[10]", 10)):
        apply_overrides(path, [f"experiments.svm.{change}"])
        model = load_params(path).experiment("svm").describe()["model"]
        assert (model["model"], model["costs"]) == ("svm", [costs])


def test_a_rate_as_dvc_writes_it_is_a_number_and_leaves_the_plan_alone():
    params = changed("experiments.fused.train.learning_rate=1e-06", preset="demo")
    assert params.experiment("fused").train.learning_rate == 1e-6
    assert make_plan(Workspace(), params) == make_plan(Workspace(), changed(preset="demo"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_params_saved_on_windows_read_alike(tmp_path, encoding):
    (tmp_path / "params.yaml").write_text(preset_text("emodsc"), encoding, newline="\r\n")
    assert load_params(tmp_path / "params.yaml") == changed()


def test_yaml_past_the_limits_is_refused():
    aliases = "a0: &a0 [1, 1]\n" + "".join(
        f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
    )
    for text in (aliases, "[" * 30 + "]" * 30, "a: &a [*a]"):
        with pytest.raises(EmodscError, match="limit"):
            parse_yaml(text, "params.yaml")


@pytest.mark.parametrize(
    "preset",
    [
        "demo",
        "starter",
        "emodsc",
        "emobox",
        "iemocap",
        "meld",
        "benchmark",
        "protocols",
        "finetune",
        "best",
        "general",
        "research",
        *PAPERS,
    ],
)
def test_init_commits_a_workspace_without_a_git_identity(tmp_path, monkeypatch, preset):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "none"))
    folder = tmp_path / "my work"
    init_workspace(folder, preset, ["datasets.main.split={by: speaker, folds: 10}"])
    assert load_params(folder / "params.yaml").datasets["main"].split.folds == 10
    assert subprocess.check_output(["git", "status", "--short"], cwd=folder) == b""
    with pytest.raises(EmodscError, match="already has"):
        init_workspace(folder, preset, [])


def test_init_with_a_bad_setting_makes_nothing(tmp_path):
    with pytest.raises(EmodscError):
        init_workspace(tmp_path / "new", "demo", ["datasets.main.corpra=[emodb]"])
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("preset", PAPERS)
def test_one_setting_turns_a_papers_protocol_into_unseen_speakers(preset):
    assert "shared with training" in changed(preset=preset).datasets["main"].split.protocol
    switched = changed("datasets.main.split.by=speaker", preset=preset)
    assert switched.datasets["main"].split.protocol == "unseen speakers"


def test_the_dual_encoders_preset_keeps_the_papers_schedule():
    for each in changed(preset="paper-dual-encoder").experiments.values():
        rates = [each.train.rate_in(epoch) for epoch in (1, 20, 21, each.train.epochs)]
        assert rates == pytest.approx([1e-3, 1e-3, 1e-4, 1e-7])


def test_the_parallel_preset_has_the_27_runs_and_changing_one_changes_no_other():
    params = changed("experiments.vgg16.train.epochs=3", preset="paper-parallel")
    runs = {(type(each.model), str(each.augment)) for each in params.experiments.values()}
    assert len(runs) == len(params.experiments) == 27 + 5
    names = ("vgg16", "vgg16_tanh2", "cnn_blstm_attention_rir1")
    assert [params.experiment(name).train.epochs for name in names] == [3, 100, 500]
