"""The parts of params.yaml that say where corpora come from."""

from typing import Any

from pydantic import field_validator, model_validator

from emodsc.core.errors import EmodscError, suggest
from emodsc.core.settings import Name, Settings, Several, explained, require_known
from emodsc.corpora.base import Corpus
from emodsc.corpora.known import CORPORA, DOWNLOADS
from emodsc.corpora.options import CorpusOptions, OwnOptions
from emodsc.corpora.own import own_corpus

_BUILT_IN = CORPORA | DOWNLOADS


class CorpusSettings(Settings):
    accepted_terms: Several[Name] = ()
    corpora: dict[Name, CorpusOptions | OwnOptions] = {}

    @field_validator("corpora", mode="before")
    @classmethod
    def _create_options(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        options = {}
        for name, settings in given.items():
            with explained("params.yaml", "corpora", str(name)):
                keys = set(settings) if isinstance(settings, dict) else set()
                if name not in _BUILT_IN and keys & set(CorpusOptions.model_fields):
                    raise ValueError(f"not a built-in corpus. {suggest(name, _BUILT_IN)}")
                kind = CorpusOptions if name in _BUILT_IN else OwnOptions
                options[name] = kind.model_validate(settings)
        return options

    @model_validator(mode="after")
    def _check_corpora(self) -> "CorpusSettings":
        require_known("accepted_terms", "corpus", self.accepted_terms, DOWNLOADS)
        for name, options in self.corpora.items():
            if isinstance(options, OwnOptions) and (other := options.speakers_of):
                place = f"corpora.{name}.speakers_of"
                require_known(place, "corpus", [other], [*CORPORA, *self.own_names()])
                if getattr(self.corpora.get(other), "speakers_of", None):
                    raise ValueError(f"{place}: name a corpus that has no `speakers_of` itself.")
        return self

    def own_names(self) -> list[str]:
        return [name for name in self.corpora if name not in _BUILT_IN]

    def clip_settings(self, name: str) -> dict[str, Any]:
        """Return the options of a corpus that decide its clips and their labels."""
        options = self.corpora.get(name, CorpusOptions())
        return options.chosen("mirror", "md5", "licence", "citation", "shareable")

    def corpus(self, name: str) -> Corpus:
        options = self.corpora.get(name, CorpusOptions())
        if isinstance(options, OwnOptions):
            other = options.speakers_of or name
            return own_corpus(name, options, CORPORA[other].family if other in CORPORA else other)
        if name not in _BUILT_IN:
            raise EmodscError(f"Unknown corpus `{name}`. {suggest(name, _BUILT_IN | self.corpora)}")
        return options.applied_to(_BUILT_IN[name], accepted=name in self.accepted_terms)
