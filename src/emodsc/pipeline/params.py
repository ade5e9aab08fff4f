"""params.yaml as a whole, checked before any work starts."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo, field_validator, model_validator

from emodsc.audio.trim import Trim
from emodsc.augment.base import Transform
from emodsc.augment.registry import TRANSFORMS
from emodsc.augment.specaugment import SpecAugment
from emodsc.augment.views import View, expand
from emodsc.core.errors import EmodscError, require_version, suggest
from emodsc.core.files import replacing
from emodsc.core.hashing import digest
from emodsc.core.registry import Registry
from emodsc.core.settings import Name, explained, require_known
from emodsc.core.yaml_file import parse_yaml, read_yaml, with_changes
from emodsc.corpora.base import Corpus
from emodsc.corpora.crema_d_votes import Listeners
from emodsc.corpora.download.source import Collection
from emodsc.corpora.known import CORPORA
from emodsc.corpora.settings import CorpusSettings
from emodsc.dataset.settings import ORIGINAL, DatasetSettings
from emodsc.features.base import Feature
from emodsc.features.registry import FEATURES
from emodsc.tasks.kinds import kind_of
from emodsc.training.settings import Experiment

VERSION = 1
_FILE = "params.yaml"


class Params(CorpusSettings):
    version: int = VERSION
    trim: Trim = Trim()
    datasets: dict[Name, DatasetSettings]
    features: dict[Name, Feature] = {}
    augmentations: dict[Name, Transform | SpecAugment] = {}
    experiments: dict[Name, Experiment]

    @field_validator("datasets", "experiments", mode="before")
    @classmethod
    def _empty_section(cls, given: Any) -> Any:
        return {} if given is None else given

    @field_validator("features", "augmentations", mode="before")
    @classmethod
    def _create_components(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        section = str(info.field_name)
        registry: Registry[Any] = FEATURES if section == "features" else TRANSFORMS
        components = {}
        for name, settings in given.items():
            with explained(_FILE, section, str(name)):
                if not isinstance(settings, dict | None):
                    raise ValueError("give keys and values, or {} for the defaults.")
                components[name] = registry.create({registry.key: name, **(settings or {})})
        return components

    @model_validator(mode="after")
    def _check_references(self) -> "Params":
        if not self.datasets:
            raise ValueError("`datasets` is empty. Define at least one.")
        if "index" in map(str.lower, self.features):
            raise ValueError("features: `index` names the folder of index files. Choose another.")
        if ORIGINAL in self.augmentations:
            raise ValueError(f"augmentations: `{ORIGINAL}` names the clip itself. Choose another.")
        for section in ("corpora", "datasets", "experiments", "features", "augmentations"):
            names = list(getattr(self, section))
            if len({name.lower() for name in names}) < len(names):
                raise ValueError(f"{section}: two names differ only in letter case.")
        corpora = [*CORPORA, *self.recipes()]
        for name, dataset in self.datasets.items():
            require_known(f"datasets.{name}.corpora", "corpus", dataset.corpora, corpora)
            with explained(_FILE, "datasets", name, "split", "views"):
                if any(view.mask for view in self._expand(dict.fromkeys(dataset.split.views, 1))):
                    raise ValueError("specaugment is for training batches. List it in `augment`.")
        for name, experiment in self.experiments.items():
            place = f"experiments.{name}"
            require_known(f"{place}.dataset", "data set", [experiment.dataset], self.datasets)
            with explained(_FILE, place):
                kind = kind_of(self.datasets[experiment.dataset].targets)
                self.experiments[name] = experiment.suited_to(kind)
            features = [*self.features, *FEATURES.paths]
            require_known(f"{place}.features", "feature", experiment.inputs, features)
            with explained(_FILE, place, "features"):
                experiment.model.check_inputs(list(map(self.feature, experiment.inputs)))
            votes = self.datasets[experiment.dataset].votes
            if votes and votes.by == "shares" and not experiment.model.takes_shares:
                raise ValueError(
                    f"{place}.model: it learns from one class a clip. Use `probe` or a network, "
                    "or set `votes: majority`."
                )
            with explained(_FILE, place, "augment"):
                if experiment.augment and self.datasets[experiment.dataset].split.views:
                    raise ValueError("its data set lists `views` already. Keep one of the two.")
                experiment.check_views(self.views(experiment))
        return self

    def corpus(self, name: str) -> Corpus:
        corpus = super().corpus(name)
        if name == "crema_d" and any(d.votes and name in d.corpora for d in self.datasets.values()):
            return replace(corpus, recipe=Listeners(mirror=self._options(name).mirror))
        return corpus

    def feature(self, name: str) -> Feature:
        """Return an entry under `features`, or the built-in feature with its defaults."""
        feature = self.features.get(name) or FEATURES.create({"feature": name})
        return _following(feature, self.features.get("embedding"))

    def _augmentation(self, name: str) -> Transform | SpecAugment:
        if name not in (known := [*self.augmentations, *TRANSFORMS.paths]):
            raise ValueError(f"unknown augmentation `{name}`. {suggest(name, known)}")
        return self.augmentations.get(name) or TRANSFORMS.create({"transform": name})

    def _expand(self, copies: dict[str, int]) -> list[View]:
        return list(expand(copies, self._augmentation))

    def views(self, experiment: Experiment) -> list[View]:
        listed = self.datasets[experiment.dataset].split.views
        return self._expand(dict.fromkeys(listed, 1) or experiment.augment)

    def used_views(self) -> list[View]:
        views = {view.name: view for each in self.experiments.values() for view in self.views(each)}
        return list(views.values())

    def input_settings(self, experiment: Experiment) -> dict[str, str]:
        """Digest each section's say in an experiment's rows, whatever the code and the files."""
        features = [(FEATURES.name(f), f.chosen()) for f in map(self.feature, experiment.inputs)]
        views = {
            view.name: [(TRANSFORMS.name(s), s.chosen()) for s in (*view.steps, view.mask) if s]
            for view in self.views(experiment)
        }
        sections = {"trim": self.trim.chosen(), "features": features, "augmentations": views}
        return {section: digest(values) for section, values in sections.items()}

    def experiment(self, name: str) -> Experiment:
        if name not in self.experiments:
            raise EmodscError(f"Unknown experiment `{name}`. {suggest(name, self.experiments)}")
        return self.experiments[name]

    def corpora_of(self, experiment: Experiment) -> list[Corpus]:
        return list(map(self.corpus, self.datasets[experiment.dataset].corpora))

    def downloads(self) -> dict[str, Collection]:
        steps = (each for each in self.augmentations.values() if isinstance(each, Transform))
        return {
            each.name: each for step in steps for each in step.downloads()
        } | super().downloads()

    def used_collections(self) -> list[Collection]:
        """Return the corpora of the data sets, and what the experiments' transforms download."""
        steps = (step for view in self.used_views() for step in view.steps)
        names = sorted({each.name for step in steps for each in step.downloads()})
        return list(
            map(self.collection, dict.fromkeys([*(c.name for c in self.used_corpora()), *names]))
        )

    def used_corpora(self) -> list[Corpus]:
        names = sorted({name for dataset in self.datasets.values() for name in dataset.corpora})
        return [self.corpus(name) for name in names]


def _following(feature: Feature, other: Feature | None) -> Feature:
    """Give hidden states that name no encoder that of a workspace's `embedding`.

    They are known by name, since their code must not be in the key of every stage.
    """
    own = feature.model_fields_set
    if not other or [*map(FEATURES.name, (feature, other))] != ["hidden_states", "embedding"]:
        return feature
    shared = set() if "encoder" in own else {*other.not_in_key} - own
    return feature.model_copy(update=other.model_dump(include=shared))


def check_params(document: Any) -> Params:
    version = document.get("version", VERSION) if isinstance(document, dict) else VERSION
    number = int(version) if isinstance(version, str) and version.isdecimal() else version
    require_version(_FILE, number, VERSION, rebuild=None)
    with explained(_FILE):
        return Params.model_validate(document)


def load_params(path: Path) -> Params:
    return check_params(read_yaml(path))


def load_params_if_any(path: Path) -> CorpusSettings:
    """For the commands that also work outside a workspace."""
    return load_params(path) if path.exists() else CorpusSettings()


def change_params(path: Path, values: Mapping[str, object]) -> None:
    """Set values by their dotted keys. The file is left as it is if the result is not valid."""
    if values:
        changes = [f"{key}={json.dumps(value)}" for key, value in values.items()]
        load_params(path)
        text = with_changes(path.read_bytes(), changes)
        check_params(parse_yaml(text, _FILE))
        with replacing(path) as temporary:
            temporary.write_text(text, encoding="utf-8")
