"""The `sources` stage: a digest of all that DVC cannot see, in a file for each later stage."""

import logging
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

from emodsc.augment.base import pinner
from emodsc.augment.registry import TRANSFORMS
from emodsc.core.code_digest import code_digest
from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest, file_state, replacing, write_json
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest
from emodsc.corpora.base import Corpus
from emodsc.corpora.download.state import included, read_record, to_fetch, waiting_for
from emodsc.corpora.find import find_copy, find_files, find_tables
from emodsc.corpora.settings import CREDITS
from emodsc.corpora.synthetic import SYNTHETIC
from emodsc.pipeline.adopt import adopt_shards
from emodsc.pipeline.finished_runs import adopt_runs
from emodsc.pipeline.params import Params
from emodsc.pipeline.plan import Pinner, make_plan, need_of
from emodsc.pipeline.workspace import Workspace
from emodsc.training.settings import Experiment

log = logging.getLogger(__name__)

_CATALOG = "emodsc.dataset.catalog"


def write_sources(
    workspace: Workspace, params: Params, download: Callable[[list[str]], None]
) -> None:
    adopt_shards(workspace)
    for name in params.experiments:
        adopt_runs(workspace, name)
    if missing := to_fetch(workspace, params.used_collections()):
        _require_corpora(workspace, params)
        download([each.name for each in missing])
    _require_corpora(workspace, params)
    _gather(workspace, params.used_corpora())
    stages = [(kind, "") for kind in ("catalog", "card", "dataset", "plan", "report", "features")]
    stages += product(("tune", "train", "evaluate"), params.experiments)
    pin = pinner(workspace)
    for stage in stages:
        write_json(workspace.source(*stage), source_of(workspace, params, *stage, pin))
    # The report depends on this folder, even with no experiment.
    workspace.result("any").parent.mkdir(parents=True, exist_ok=True)


def source_of(
    workspace: Workspace, params: Params, kind: str, name: str = "", pin: Pinner | None = None
) -> dict[str, Any]:
    """Return the content of a stage's file. `name` is the experiment, if the stage has one.

    It covers the params that DVC tracks too, which DVC reads only once the stage has ended.
    """
    if name:
        return _experiment_source(params, kind, params.experiment(name))
    if kind == "catalog":
        corpora = included(workspace, params.used_corpora())
        return {
            "code": code_digest(
                "emodsc.dataset.cataloguing:make_catalog", f"{_CATALOG}:write_catalog"
            ),
            "labelling": list(map(_labelling_digest, corpora)),
            "trim": params.trim.model_dump(mode="json"),
            "corpora": {corpus.name: params.clip_settings(corpus.name) for corpus in corpora},
            "audio": {corpus.name: _audio_digest(workspace, corpus) for corpus in corpora},
        }
    if kind == "card":
        corpora = params.used_corpora()
        return {
            "code": code_digest("emodsc.report.card:write_card"),
            "credits": digest([(c.licence, c.citation, c.shareable, c.files) for c in corpora]),
            "settings": digest([*params.datasets], params.trim.model_dump(mode="json")),
            "views": _views_digest(params, pin or pinner(workspace)),
        }
    if kind == "dataset":
        return {
            "code": code_digest("emodsc.dataset.build:build_dataset", f"{_CATALOG}:read_catalog"),
            "labelling": list(map(_labelling_digest, params.used_corpora())),
            "files": {t: file_digest(workspace.user_file(t)) for t in tables_of(params, kind)},
            "settings": digest({name: each.chosen() for name, each in params.datasets.items()}),
        }
    if kind == "plan":
        return {"plan": digest(make_plan(workspace, params, pin))}
    if kind == "report":
        return {
            "code": code_digest("emodsc.report.results:write_report"),
            "experiments": sorted(params.experiments),
            # The page plays audio from there.
            "store": digest(str(store_folder())),
        }
    return {
        # The device changes no key, so an upgrade of torch is no reason to run.
        "code": code_digest("emodsc.pipeline.features:build_features", without=("device_name",)),
        "needs": {name: need_of(params, each) for name, each in sorted(params.experiments.items())},
    }


def _views_digest(params: Params, pin: Pinner) -> str:
    """Hash the views that the card draws, whichever experiments and features use them."""
    views = sorted(params.used_views(), key=lambda view: view.name)
    kinds = [type(part) for view in views for part in (*view.steps, view.mask) if part]
    return digest(
        [(v.name, v.describe(), [TRANSFORMS.describe(pin(s)) for s in v.steps]) for v in views],
        code_digest(*dict.fromkeys(kinds), without=("pin",)),
    )


def _experiment_source(params: Params, kind: str, experiment: Experiment) -> dict[str, Any]:
    model, settings = experiment.model.code, digest(experiment.settings())
    if kind == "tune":
        if not experiment.tune:
            return {"code": None}
        return {
            "code": code_digest("emodsc.pipeline.training:tune_experiment", *model),
            "settings": settings,
        }
    if kind == "train":
        root = "emodsc.pipeline.training:train_experiment"
        return {
            "code": code_digest(root, *model),
            "credits": digest([(c.licence, c.citation) for c in params.corpora_of(experiment)]),
            "settings": settings,
        }
    return {"code": code_digest("emodsc.pipeline.evaluation:evaluate_experiment", *model)}


def tables_of(params: Params, kind: str) -> list[str]:
    """Return the user's tables that a stage reads."""
    tables: dict[str, list[str | None]] = {
        "catalog": [t for c in params.used_corpora() if c.recipe for t in c.recipe.tables()],
        "dataset": [t for d in params.datasets.values() for t in (d.balance.clips, d.corrections)],
    }
    return sorted(set(filter(None, tables.get(kind, ()))))


def _require_corpora(workspace: Workspace, params: Params) -> None:
    for name, dataset in params.datasets.items():
        steps = {each: waiting_for(workspace, params.corpus(each)) for each in dataset.corpora}
        if all(steps.values()):
            heading = f"The data set {name} has no corpus at hand. Remove it, or get one:"
            raise EmodscError("\n".join([heading, *(f"{c}: {step}" for c, step in steps.items())]))
    corpora = {corpus.name for corpus in params.used_corpora()}
    for each in params.used_collections():
        if each.name not in corpora and (step := waiting_for(workspace, each)):
            raise EmodscError(f"An augmentation needs {each.name}. {step}")


def _gather(workspace: Workspace, asked: list[Corpus]) -> None:
    """Generate the demo's corpus if it is asked for, and name the corpora that are not in."""
    if any(each.name == SYNTHETIC.name and not find_copy(workspace, each) for each in asked):
        from emodsc.corpora.voices import generate

        with replacing(workspace.raw / SYNTHETIC.name) as folder:
            generate(folder)
    corpora = included(workspace, asked)
    steps = [
        f"{each.name}: {waiting_for(workspace, each)}" for each in asked if each not in corpora
    ]
    if steps:
        heading = f"{len(corpora)} of {len(asked)} corpora are in. The run goes on without these:"
        log.warning("%s", "\n".join([heading, *steps]))


def _labelling_digest(corpus: Corpus) -> str:
    """Hash how a corpus labels its files, and not how it is cited or fetched."""
    parsers = [partial(corpus.parse)] if corpus.parse else []
    recipes: list[type] = [type(corpus.recipe)] if corpus.recipe else []
    code = code_digest(Corpus, *recipes, *(each.func for each in parsers))
    keywords = [each.keywords for each in parsers]
    return digest(code, keywords, corpus.languages, corpus.family, corpus.absent_speakers)


def _audio_digest(workspace: Workspace, corpus: Corpus) -> str:
    recipe = corpus.recipe
    files, label_files = find_files(workspace, corpus, recipe.suffixes() if recipe else ())
    copy = find_copy(workspace, corpus)
    if copy and copy.downloaded and len(files) < len(read_record(corpus.name)):
        raise EmodscError(
            f"{corpus.name}: files have gone from its download. "
            f"Delete {copy.location}, and it will be downloaded again."
        )
    states = [(file.path, file_state(file.location)) for file in files + label_files]
    if not recipe:
        return digest(states)
    tables = [file_digest(table) for table in find_tables(workspace, recipe.tables()).values()]
    return digest(states, tables, recipe.model_dump(mode="json", exclude=set(CREDITS)))
