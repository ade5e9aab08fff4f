"""The `sources` stage: a digest of all that DVC cannot see, in a file for each later stage."""

import os
from collections.abc import Iterable
from pathlib import Path

from emodsc.code_digest import code_digest
from emodsc.config.params import Params
from emodsc.corpora.base import Corpus
from emodsc.corpora.find import find_audio, find_copy, missing_message
from emodsc.corpora.synthetic import SYNTHETIC
from emodsc.errors import EmodscError
from emodsc.files import file_digest, replacing, write_json
from emodsc.hashing import digest
from emodsc.pipeline.plan import make_plan
from emodsc.store.upkeep import adopt_shards
from emodsc.workspace import Workspace


def write_sources(workspace: Workspace, params: Params) -> None:
    adopt_shards(workspace)
    corpora = params.used_corpora()
    _require_corpora(workspace, corpora)
    tables = sorted({each.balance.clips for each in params.datasets.values() if each.balance.clips})
    digests = {
        "catalog": {
            "code": code_digest("emodsc.dataset.catalog", "emodsc.corpora.options"),
            "audio": {corpus.name: _audio_digest(workspace, corpus) for corpus in corpora},
        },
        "dataset": {
            "code": code_digest("emodsc.dataset.build"),
            "files": {table: file_digest(workspace.user_file(table)) for table in tables},
        },
        "plan": {"plan": digest(make_plan(params))},
        "features": {"code": code_digest("emodsc.pipeline.features")},
    }
    for name, experiment in params.experiments.items():
        model = type(experiment.model).__module__
        digests[f"train/{name}"] = {"code": code_digest("emodsc.training.train", model)}
        digests[f"evaluate/{name}"] = {"code": code_digest("emodsc.evaluation.evaluate", model)}
    for stage, content in digests.items():
        write_json(workspace.sources / f"{stage}.json", content)


def _require_corpora(workspace: Workspace, corpora: Iterable[Corpus]) -> None:
    missing = [corpus for corpus in corpora if not find_copy(workspace, corpus.name)]
    if real := [corpus for corpus in missing if corpus.name != SYNTHETIC.name]:
        raise EmodscError("\n".join(map(missing_message, real)))
    if missing:
        from emodsc.corpora.voices import generate

        with replacing(workspace.raw / SYNTHETIC.name) as folder:
            generate(folder)


def _audio_digest(workspace: Workspace, corpus: Corpus) -> str:
    files = [(file.path, *_state(file.location)) for file in find_audio(workspace, corpus)]
    return digest(corpus.languages, files)


def _state(location: str | Path) -> tuple[int, ...]:
    try:
        stat = os.stat(location)
    except OSError:
        # A broken link: the catalog gives it a row and a reason.
        return ()
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
