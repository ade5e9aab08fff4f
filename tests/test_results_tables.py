"""`emodsc results`, on made-up scores."""

import re
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from ruamel.yaml import YAML
from test_ranking import GAPS, RIGHT, TWO, predictions, write_scores
from typer.testing import CliRunner

from emodsc import EmodscError
from emodsc.cli.main import app
from emodsc.evaluation.score import score
from emodsc.pipeline.workspace import Workspace
from emodsc.tasks.scales import Scales

LONG = "a_name_as_long_as_any_may_be-" + "x" * 35
ODD = "=1+1, <b>&%_\\input{x}\x1b[2J"
CORPORA = [f"corpus_{n}" for n in range(8)]
SCALES = Scales(("arousal", "valence"))


def ratings(sign):
    values = np.random.default_rng(0).normal(size=(4, 80))
    columns = dict(zip(SCALES.names, values, strict=False))
    columns |= {f"predicted_{k}": sign * v + values[3] for k, v in columns.items()}
    return pl.DataFrame(columns).with_columns(
        speaker=pl.Series(np.arange(80) % 8).cast(pl.String), seed=0, fold=0, corpus=pl.lit("made")
    )


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    workspace, seeds = Workspace(tmp_path_factory.mktemp("scored")), np.array([[0], [1], [-1]])
    adapted = score(TWO, predictions(RIGHT + 4)) | {"protocol": "adapted to each speaker"}
    folds = [{"kind": "fold"}] * 2
    write_scores(workspace, "first", predictions(*RIGHT + seeds), groups=folds)
    write_scores(workspace, "near", predictions(*RIGHT[::-1] - 1 + seeds), groups=folds)
    write_scores(
        workspace, LONG, predictions(*RIGHT - 3 * GAPS + seeds), groups=folds, adapted=adapted
    )
    cells = [
        {"kind": "matrix", "trained_on": source, "corpus": target, "clips": 100 + b}
        | {"uar": 0.9 if a == b else 0.4 + a / 100}
        | ({"uar_low": 0.3 + a / 100, "uar_high": 0.5 + a / 100} if a != b else {})
        | ({"scored_classes": ODD, "clips": 50} if (a, b) == (0, 7) else {})
        for a, source in enumerate(CORPORA)
        for b, target in enumerate(CORPORA)
    ]
    write_scores(workspace, "across", predictions(RIGHT), groups=cells, test_set="t2")
    for name, sign in (("with", 1), ("against", -1)):
        write_scores(workspace, name, ratings(sign), SCALES, test_set="t3")
    probe = {"dataset": "main", "model": "probe"}
    experiments = dict.fromkeys([LONG, "first", "across", "later"], probe)
    experiments |= {"near": probe | {"model": {"model": "tdnn", "width": 8}, "augment": "noise"}}
    experiments |= dict.fromkeys(["with", "against"], probe | {"dataset": "rated"})
    datasets = {"main": {"corpora": "emodb"}, "rated": {"corpora": "emotale", "targets": "arousal"}}
    YAML().dump({"datasets": datasets, "experiments": experiments}, workspace.params)
    return workspace


@pytest.fixture
def results(scored, monkeypatch):
    monkeypatch.chdir(scored.root)
    monkeypatch.setenv("COLUMNS", "80")
    return lambda *given: CliRunner().invoke(app, ["results", *given], catch_exceptions=False)


def test_the_text_fits_80_columns_and_loses_no_score(results):
    text = results().stdout
    assert max(map(len, text.splitlines())) <= 80
    rows = [line.split() for line in text.splitlines() if re.match(r"\d ", line)]
    assert rows[0][:4] == ["1", "first", "71.8", "2.0"]
    # The adapted score is the highest of all, and changes no rank.
    assert (rows[2][0], rows[2][2], rows[2][-3], rows[2][-1]) == ("3", "56.8", "-15.0", "79.8")
    assert (rows[5][1], rows[5][6]) == ("against", "<0.001?")
    assert rows[2][-2].endswith("*")
    assert text.count(" ±10.0") == 56
    said = " ".join(text.split())
    assert "off the diagonal is 43.5. The mean of the cells on the diagonal is 90.0." in said
    assert "Its protocol: adapted to each speaker" in said
    assert "Left out: later. Not scored yet." in said
    assert "\x1b" not in text


def test_csv_is_one_table_of_numbers(results):
    done = results("--format", "csv")
    table = pl.read_csv(done.stdout.encode(), infer_schema_length=None)
    rows = {
        row["experiment"]: row for row in table.filter(pl.col("trained_on").is_null()).to_dicts()
    }
    assert (rows["first"]["mean"], rows["first"]["seed_deviation"]) == (0.7175, 0.02)
    assert (rows[LONG]["verdict"], rows[LONG]["adapted_mean"]) == ("worse", 0.7975)
    assert rows[LONG]["corrected_p"] == pytest.approx(2 * rows[LONG]["p"], rel=1e-4)
    assert (rows["near"]["features"], rows["near"]["settings"]) == ("fbank_pitch", "model.width=8")
    assert rows["against"]["measure"] == "ccc"
    assert rows["against"]["ccc_valence"] < 0
    assert (rows["later"]["mean"], rows["later"]["note"][:10]) == (None, "Not scored")
    assert table.drop_nulls("trained_on").height == 64
    assert table["scored_classes"].drop_nulls().to_list() == ["'" + ODD]
    assert "Left out: later" in done.stderr


def test_markdown_has_what_tells_experiments_apart(results):
    text = " ".join(results("--format", "markdown").stdout.split())
    assert "| 2 | near | tdnn | fbank_pitch | noise | model.width=8 | 69.8 |" in text
    assert r"\<b\>\&" in text


def test_latex_has_booktabs_rules_and_compiles(results, tmp_path):
    text = results("--format", "latex").stdout
    assert text.count(r"\toprule") == text.count(r"\bottomrule") == text.count(r"\caption") > 3
    assert r"1 & first & \textbf{71.8} & 2.0 &" in text
    assert all(each in text for each in ("$-$15.0", r"\&\%\_\textbackslash{}input\{x\}"))
    if not shutil.which("pdflatex"):
        pytest.skip("LaTeX is not installed")
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([start, text, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_with_no_scores_it_fails_and_says_why(scored, results, tmp_path, monkeypatch):
    shutil.copy(scored.params, tmp_path)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(EmodscError, match="No experiment has a current score.\n.*dvc repro"):
        results()


def test_it_imports_no_torch_and_no_plotting_library(scored):
    command = [sys.executable, "-X", "importtime", "-m", "emodsc", "results"]
    done = subprocess.run(command, cwd=scored.root, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "polars" in imported
    assert not imported & {"torch", "matplotlib", "sklearn", "dvc", "prefect"}
