"""The whole path, through DVC and a real Prefect server."""

import csv
import json
import re
import socket
import sqlite3
from contextlib import closing

import polars as pl
import pytest
from builders import voice, write_clip
from owners_site import zipped
from shell import Shell, stages_run

ONE_SMALL_EXPERIMENT = (
    "experiments={cnn1d: {dataset: main, model: cnn1d, augment: [noise, pitch],"
    " train: {epochs: 3, batch_size: 16, learning_rate: 0.001, device: cpu}}}"
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("built"), ONE_SMALL_EXPERIMENT, EMODSC_WORKERS="1")
    shell.run("dvc", "repro")
    shell.commit()
    return shell


def test_the_run_learns_and_names_its_corpus(built):
    metrics = built.metrics("cnn1d")
    assert (metrics["corpora"], metrics["protocol"]) == ("synthetic", "unseen speakers")
    assert metrics["test"]["uar"] > 0.4


def test_prefect_recorded_the_flows(built):
    with closing(sqlite3.connect(next(built.store.glob("prefect/*.db")))) as database:
        query = "select flow.name, state_type from flow_run join flow on flow.id = flow_id"
        runs = set(database.execute(query))
    assert runs == {(name, "COMPLETED") for name in ("catalog", "dataset", "features")}


def test_a_second_run_only_scans_the_sources(built):
    assert stages_run(built.run("dvc", "repro")) == ["sources"]
    assert built.run("git", "status", "--short") == ""


def test_a_fresh_workspace_with_more_workers_gives_the_same_results(built, tmp_path):
    other = Shell(tmp_path, ONE_SMALL_EXPERIMENT, EMODSC_WORKERS="4")
    other.run("dvc", "repro")
    assert len(other.shards()) == 3
    assert other.shards() == built.shards()
    assert other.metrics("cnn1d") == built.metrics("cnn1d")


def test_branches_diff_even_in_a_clone_and_going_back_trains_nothing(built, tmp_path):
    built.run("git", "switch", "-c", "slower")
    params = built.root / "params.yaml"
    params.write_text(params.read_text().replace("0.001", "1e-06"))
    assert stages_run(built.run("dvc", "repro")) == [
        "sources",
        "tune@cnn1d",
        "train@cnn1d",
        "evaluate@cnn1d",
        "report",
    ]
    slower = built.metrics("cnn1d")["test"]["uar"]
    built.commit()
    built.run("git", "switch", "main")
    assert stages_run(built.run("dvc", "repro")) == ["sources"]
    built.run("git", "clone", ".", str(tmp_path / "clone"))
    command = ["dvc", "--cd", str(tmp_path / "clone"), "metrics", "diff", "main", "origin/slower"]
    change = json.loads(built.run(*command, "--json"))["reports/cnn1d/metrics.json"]["test.uar"]
    assert (change["old"], change["new"]) == (built.metrics("cnn1d")["test"]["uar"], slower)
    clone = ["env", "-C", str(tmp_path / "clone")]
    compared = built.run(*clone, "emodsc", "compare", "main", "slower", "--format=csv")
    assert f"cnn1d,uar,{change['old']:.6g},{slower:.6g}" in compared
    assert "cnn1d,train.learning_rate,0.001,1e-06" in compared
    plots = json.loads(built.run(*clone, "dvc", "plots", "diff", "main", "origin/slower", "--json"))
    for plot in ("validation/curve", "test/confusion"):
        assert len(plots["data"][f"reports/cnn1d/{plot}.json"][0]["revisions"]) == 2


def test_dvc_experiments_run_from_the_queue_and_show(built):
    identity = [
        "env",
        *(
            f"GIT_{who}_{what}=test"
            for who in ("AUTHOR", "COMMITTER")
            for what in ("NAME", "EMAIL")
        ),
    ]
    rate = "experiments.cnn1d.train.learning_rate=0.000002"
    built.run(*identity, "dvc", "exp", "run", "--queue", "--name=tiny", "-S", rate)
    try:
        output = built.run(*identity, "dvc", "exp", "run", "--run-all")
    finally:
        built.run("dvc", "queue", "stop", "--kill")
    assert "Running stage 'features'" not in output
    shown = {
        row["Experiment"]: row
        for row in csv.DictReader(built.run("dvc", "exp", "show", "--csv").splitlines())
    }
    assert float(shown["tiny"]["test.uar"]) < built.metrics("cnn1d")["test"]["uar"]
    assert "2e-06" in built.run("emodsc", "compare", "workspace", "tiny")


def pulled_clone(built, folder):
    """Return the start of a command that runs in the clone."""
    remote = ["remote", "add", "--local", "--force", "--default", "shared", f"{folder}-remote"]
    inside = ["env", "-C", str(folder), f"EMODSC_STORE={folder}-store"]
    built.run("dvc", *remote)
    built.run("dvc", "push")
    built.run("git", "clone", ".", str(folder))
    built.run(*inside, "dvc", *remote)
    built.run(*inside, "dvc", "pull")
    return inside


def test_a_clone_without_the_corpus_pulls_features_and_a_model_that_works(built, tmp_path):
    clone = pulled_clone(built, tmp_path / "clone")
    stored = pl.read_parquet(built.root / "reports/cnn1d/predictions.parquet").row(0, named=True)
    clip = str(built.root / f"data/raw/{stored['clip_id']}.wav")
    (found,) = json.loads(built.run(*clone, "emodsc", "predict", "models/cnn1d", clip, "--json"))
    assert list(found["probabilities"].values()) == pytest.approx(stored["probabilities"], abs=1e-5)
    built.run(*clone, "dvc", "repro", "--single-item", "--force", "train@cnn1d")
    weights = "models/cnn1d/fold0-seed0.safetensors"
    assert (tmp_path / "clone" / weights).read_bytes() == (built.root / weights).read_bytes()


def test_a_clone_whose_run_fails_for_want_of_audio_keeps_its_model_and_still_trains(
    built, tmp_path
):
    clone = tmp_path / "clone"
    inside = pulled_clone(built, clone)
    params, model = clone / "params.yaml", clone / "models/cnn1d/model.json"
    text, pulled = params.read_text(), model.read_bytes()
    single = [*inside, "dvc", "repro", "--single-item", "train@cnn1d", "evaluate@cnn1d"]
    params.write_text(text.replace("[synthetic]", "[savee]"))
    assert "no corpus at hand" in built.run(*inside, "dvc", "repro", fails=True)
    params.write_text(text.replace("[noise, pitch]", "[]"))
    assert "`experiments.cnn1d.augment` has changed" in built.run(*single, fails=True)
    assert model.read_bytes() == pulled
    params.write_text(text.replace("epochs: 3", "epochs: 1"))
    assert stages_run(built.run(*single)) == ["train@cnn1d", "evaluate@cnn1d"]
    assert json.loads(model.read_bytes())["runs"][0]["train"]["epochs"] == 1
    built.run(*inside, "dvc", "pull")


def test_the_confusion_matrix_is_a_dvc_plot(built):
    plots = json.loads(built.run("dvc", "plots", "show", "--json"))
    assert not plots.get("errors")
    drawn = plots["data"]["reports/cnn1d/test/confusion.json"][0]["content"]["data"]["values"]
    assert len(drawn) == built.metrics("cnn1d")["test"]["clips"]


def test_a_damaged_shard_is_rebuilt_and_not_linked_back_by_dvc(built):
    sound = built.shards()
    shard = built.root / "features" / min(sound)
    shard.chmod(0o644)
    shard.write_bytes(sound[min(sound)][:-100])
    shard.chmod(0o444)
    assert stages_run(built.run("dvc", "repro")) == ["sources", "features"]
    assert built.shards() == sound


def test_a_misspelt_key_stops_the_run_and_loses_nothing(built):
    params, before = built.root / "params.yaml", built.shards()
    params.write_text(params.read_text().replace("balance:", "balanse:"))
    output = built.run("dvc", "repro", fails=True)
    built.run("git", "restore", "params.yaml")
    assert "Did you mean `balance`?" in output
    assert (stages_run(output), built.shards()) == (["sources"], before)


def test_an_absent_prefect_server_is_named(built):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"PREFECT_API_URL=http://127.0.0.1:{closed.getsockname()[1]}/api"
        output = built.run("env", address, "emodsc", "stage", "dataset", fails=True)
    assert "unset PREFECT_API_URL" in output


def test_a_missing_corpus_is_named_and_nothing_stands_in(tmp_path):
    shell = Shell(tmp_path, "datasets.main.corpora=[savee]")
    assert "data/raw/savee" in shell.run("dvc", "repro", fails=True)
    assert not list((shell.root / "data/raw").iterdir())


def test_real_audio_runs_to_metrics(real_data, tmp_path):
    corpora = sorted(path.name for path in (real_data / "corpora").iterdir() if path.is_dir())
    shell = Shell(
        tmp_path,
        f"datasets.main.corpora=[{', '.join(corpora)}]",
        "features.image.size=16",
        "experiments={}",
        "experiments.cnn1d={dataset: main, model: cnn1d, augment: [noise, stretch, pitch],"
        " train: {epochs: 5, learning_rate: 0.001}}",
        "experiments.fused={dataset: main, model: fused, train: {epochs: 1}}",
        preset="emodsc",
    )
    for corpus in corpora:
        (shell.root / "data/raw" / corpus).symlink_to(real_data / "corpora" / corpus)
    shell.run("dvc", "repro")
    files = [path for path in (real_data / "corpora").rglob("*") if path.suffix.lower() == ".wav"]
    assert pl.read_parquet(shell.root / "data/catalog.parquet").height == len(files)
    assert shell.metrics("cnn1d")["test"]["uar"] > 0.25
    assert shell.metrics("fused")["test"]["clips"] == shell.metrics("cnn1d")["test"]["clips"] > 50


def test_a_run_downloads_through_failures_and_goes_on_without_unaccepted_terms(site, tmp_path):
    counts = {"a": 15, "d": 15, "f": 15, "h": 15, "n": 30, "sa": 15, "su": 15}
    names = [
        f"AudioData/{speaker}/{code}{number + 1:02}.wav"
        for speaker in ("DC", "JE", "JK", "KL")
        for code, count in counts.items()
        for number in range(count)
    ]
    clips = (write_clip(tmp_path / "a.wav", voice(seed, 0.2)) for seed in range(len(names)))
    site.files["/savee"] = zipped(
        {n: clip.read_bytes() for n, clip in zip(names, clips, strict=True)}
    )
    page = (200, {"Content-Type": "text/html"}, b"<html>")
    site.faults["/savee"] = ["cut", page, (429, {"Retry-After": "1"}), (503,)]
    shell = Shell(
        tmp_path,
        "experiments={cnn1d: {dataset: main, model: cnn1d, train: {epochs: 1}}}",
        "datasets.main.corpora=[savee, esd]",
        "accepted_terms=[savee]",
        f"corpora.savee.mirror={site.url}/savee",
    )
    assert "a web page, not the file" in shell.run("dvc", "repro", fails=True)
    assert "1 of 2 corpora are in" in shell.run("dvc", "repro")
    assert site.requests[-1][1]["Range"]
    assert shell.metrics("cnn1d")["corpora_in"] == "1 of 2"
    overview = shell.run("emodsc", "corpora", "--verify")
    assert re.search(r"savee +downloaded +480/480", overview)
    assert "add esd to `accepted_terms`" in overview
    clips = pl.read_parquet(shell.root / "data/datasets/main.parquet").height
    assert f"Wrote {clips} clips" in shell.run("emodsc", "export", "out", "--sample-rate=8000")
