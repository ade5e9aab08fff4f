"""Time the commands that users call, beside the same job done without emodsc.

python benchmarks/commands.py CORPORA [--only extract recipe repro]

CORPORA has a folder for each built-in corpus to use, crema_d among them.
`--only repro` takes about a minute on four corpora.
"""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path
from statistics import median

from timed import RECIPE, init, row, run

from emodsc.core.yaml_file import with_changes

SAMPLE_EVERY = {"spectral162": 10, "recipe": 25}
PROBE = "{dataset: main, model: {model: probe, shrinkages: [0.5, %d]}, features: [spectral162]}"
LOG_MEL = "mel={sample_rate: 16000, n_fft: 512, window_length: 400, hop: 160, bands: 80}"


def baseline(scratch, name, jobs, files):
    (scratch / "files").write_text("\n".join(map(str, files)))
    script = Path(__file__).with_name("baselines.py").resolve()
    command = sys.executable, script, name, str(jobs), f"{name}{jobs}", scratch / "files"
    return run(scratch / "baseline", *command)


def loop_seconds(scratch, name, jobs, files):
    """A plain loop's time, from a sample of the files, with its start-up left out."""
    sample = files[:: SAMPLE_EVERY[name]]
    return (
        float(baseline(scratch, name, jobs, sample).output.split()[-1]) * len(files) / len(sample)
    )


def compare(work, ours, against=None, theirs=None):
    row(work, ours, *((against, theirs, theirs / ours) if against else ("", "", "")))


def init_with(folder, corpora, experiments):
    init(folder, f"datasets.main.corpora=[{', '.join(each.name for each in corpora)}]", experiments)
    for each in corpora:
        (folder / "data/raw" / each.name).symlink_to(each)


def repro(scratch, corpora):
    """The waiting around the work. Each figure is the median of three runs."""
    folder = scratch / "repro"
    init_with(folder, corpora, f"experiments={{first: {PROBE % 1}}}")
    run(folder, "dvc", "repro")
    params, idle, added = folder / "params.yaml", [], []
    for number in (2, 3, 4):
        idle.append(run(folder, "dvc", "repro").seconds)
        change = f"experiments.probe{number}={PROBE % number}"
        params.write_text(with_changes(params.read_text(), [change]))
        added.append(run(folder, "dvc", "repro").seconds)
    compare("`dvc repro`, nothing to do", idle := median(idle))
    work, added = "`dvc repro` after adding a probe on `spectral162`", median(added)
    row(work, added, "Nothing to do", idle, f"{added / idle:.1f} times as long")
    shown = run(folder, "dvc", "metrics", "show").seconds
    for options in ((), ("--format=latex",), ("--figures=figures",)):
        work = f"`{' '.join(('emodsc results', *options))}`, four experiments"
        compare(
            work, run(folder, "emodsc", "results", *options).seconds, "`dvc metrics show`", shown
        )
    for count in (2, 200):
        models = ",".join(f"{{model: svm, costs: [{cost + 1}]}}" for cost in range(count))
        grid = run(folder, "emodsc", "grid", f"--models={models}", "--features=spectral162")
        compare(f"`emodsc grid`, {count} experiments", grid.seconds)


def recipe(scratch, corpora):
    folder, files = scratch / "recipe", sorted(f for each in corpora for f in each.rglob("*.wav"))
    init_with(folder, corpora, RECIPE)
    ours = run(folder, "dvc", "repro", "features").seconds
    work = f"EmoDSc recipe, {len(files):,} files to shards, `dvc repro features`"
    compare(work, ours, "librosa loop", loop_seconds(scratch, "recipe", 1, files))
    compare(
        "", ours, "the loop under joblib", loop_seconds(scratch, "recipe", os.cpu_count(), files)
    )
    compare("The same, nothing changed", run(folder, "dvc", "repro", "features").seconds)
    params = folder / "params.yaml"
    params.write_text(params.read_text().replace("seed: 0", "seed: 1"))
    again = run(folder, "dvc", "repro", "features")
    compare(f"A new split: {re.search('[0-9,]+ rows computed', again.output)[0]}", again.seconds)
    compare("The data card", run(folder, "emodsc", "stage", "card").seconds)
    compare("`emodsc corpora`", run(folder, "emodsc", "corpora").seconds)
    compare("`emodsc export`", run(folder, "emodsc", "export", "out").seconds)
    compare("`emodsc cache verify`", run(folder, "emodsc", "cache", "verify").seconds)
    compare("`emodsc --help`", min(run(folder, "emodsc", "--help").seconds for _ in range(3)))


def extract(scratch, corpora):
    (crema,) = (each for each in corpora if each.name == "crema_d")
    files, small = sorted(crema.rglob("*.wav")), scratch / "few"
    small.mkdir()
    for file in files[:100]:
        (small / file.name).symlink_to(file)

    def ours(folder, *options):
        place = Path(tempfile.mkdtemp(dir=scratch))
        return run(place, "emodsc", "extract", folder, "--out=out", "--feature", *options).seconds

    # Once unmeasured, since the first run after an install compiles the kernels.
    ours(small, "spectral162", "mel")
    theirs = baseline(scratch, "spectral162", 1, files[:100]).seconds
    compare(
        "`extract`, `spectral162` of 100 clips", ours(small, "spectral162"), "librosa loop", theirs
    )
    theirs = loop_seconds(scratch, "spectral162", 1, files)
    compare(
        "`extract`, `spectral162` of CREMA-D", ours(crema, "spectral162"), "librosa loop", theirs
    )
    theirs = min(baseline(scratch, "lhotse", jobs, files).seconds for jobs in {1, os.cpu_count()})
    log_mel = ours(crema, "mel", "--set", LOG_MEL)
    compare(
        "`extract`, 80-band log-mel of CREMA-D", log_mel, "Lhotse at its best job count", theirs
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", default=["extract", "recipe", "repro"])
    options = parser.parse_args()
    print("| Work | emodsc, s | Baseline | Baseline, s | Ratio |\n" + "|---" * 5 + "|")
    for part in options.only:
        with tempfile.TemporaryDirectory() as temporary:
            found = sorted(options.corpora.resolve().glob("*/"))
            {"extract": extract, "recipe": recipe, "repro": repro}[part](Path(temporary), found)
