"""The parts of params.yaml that say where corpora come from."""

from dataclasses import replace
from typing import Annotated, Any, cast
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from emodsc.core.errors import EmodscError, suggest
from emodsc.core.registry import Registry
from emodsc.core.settings import Name, Settings, Several, Text, explained, require_known
from emodsc.corpora.base import Corpus, CorpusRecipe
from emodsc.corpora.download.source import Collection, Route, Source
from emodsc.corpora.known import CORPORA, DOWNLOADS
from emodsc.corpora.own import OwnRecipe

CREDITS = ("licence", "citation", "shareable")
RECIPES = Registry[CorpusRecipe]("corpus", (CorpusRecipe,), {})
"""A built-in corpus is named by its entry's key, so these are all plug-ins."""
_OWN_KEYS = {RECIPES.key, *OwnRecipe.model_fields} - set(CorpusRecipe.model_fields)


class CorpusOptions(Settings):
    """The options of a built-in corpus, or of a download that a transform declares."""

    languages: Several[str] = ()
    """Two-letter codes to admit, in place of the corpus's default."""
    mirror: str | None = None
    md5: Annotated[Text, Field(pattern=r"^[0-9a-fA-F]{32}$")] | None = None
    """Of the mirror's archive, if that is not the owners' own."""

    @field_validator("mirror")
    @classmethod
    def _check_mirror(cls, given: str | None) -> str | None:
        if given is not None:
            parts = urlsplit(given)
            if "@" in parts.netloc:
                raise ValueError("an address with a password would be saved in Git. Remove that.")
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("give an http or https address. A local copy goes in data/raw.")
        return given


class CorpusSettings(Settings):
    accepted_terms: Several[Name] = ()
    corpora: dict[Name, CorpusOptions | CorpusRecipe] = {}

    @field_validator("corpora", mode="before")
    @classmethod
    def _create_entries(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        entries: dict[str, Settings] = {}
        for name, settings in given.items():
            with explained("params.yaml", "corpora", str(name)):
                keys = set(settings) if isinstance(settings, dict) else set()
                # The user's own corpus keeps its name when a built-in one gets the same.
                if (name in CORPORA or name in DOWNLOADS) and not keys & _OWN_KEYS:
                    entries[name] = CorpusOptions.model_validate(settings)
                elif RECIPES.key in keys:
                    entries[name] = RECIPES.create(settings)
                elif not keys & set(CorpusOptions.model_fields):
                    entries[name] = OwnRecipe.model_validate(settings)
                elif keys <= set(CorpusOptions.model_fields):
                    entries[name] = CorpusOptions.model_validate(settings)
                else:
                    raise ValueError(f"not a built-in corpus. {suggest(name, CORPORA | DOWNLOADS)}")
        return entries

    @model_validator(mode="after")
    def _check_corpora(self) -> "CorpusSettings":
        require_known("accepted_terms", "corpus", self.accepted_terms, self.downloads())
        recipes, known = self.recipes(), CORPORA | self.downloads()
        for name in self.corpora:
            if name not in known and name not in recipes:
                raise ValueError(f"corpora.{name}: not a built-in corpus. {suggest(name, known)}")
        for name, recipe in recipes.items():
            if other := recipe.speakers_of:
                place = f"corpora.{name}.speakers_of"
                require_known(place, "corpus", [other], [*CORPORA, *recipes])
                if other in recipes and recipes[other].speakers_of:
                    raise ValueError(f"{place}: name a corpus that has no `speakers_of` itself.")
        return self

    def downloads(self) -> dict[str, Collection]:
        """Return all that can be downloaded by name, without the user's options."""
        return DOWNLOADS

    def recipes(self) -> dict[str, CorpusRecipe]:
        """Return the user's own corpora."""
        return {name: each for name, each in self.corpora.items() if isinstance(each, CorpusRecipe)}

    def clip_settings(self, name: str) -> dict[str, Any]:
        """Return the options of a corpus that decide its clips and their labels."""
        options = self.corpora.get(name, CorpusOptions())
        return options.chosen("mirror", "md5", *CREDITS)

    def corpus(self, name: str) -> Corpus:
        if recipe := self.recipes().get(name):
            other = recipe.speakers_of or name
            return Corpus(
                name=name,
                recipe=recipe,
                languages=(),
                speakers_of=CORPORA[other].family if other in CORPORA else other,
                **{key: getattr(recipe, key) for key in ("folder", "example", *CREDITS)},
            )
        if name not in CORPORA:
            raise EmodscError(f"Unknown corpus `{name}`. {suggest(name, CORPORA | self.recipes())}")
        corpus = CORPORA[name]
        languages = self._options(name).languages or corpus.languages
        return replace(corpus, languages=languages, source=self._source(corpus))

    def collection(self, name: str) -> Collection:
        """Return a corpus or any other download, with the user's options for fetching it."""
        known = self.downloads()
        if name in known and name not in self.recipes():
            return replace(known[name], source=self._source(known[name]))
        if name not in (names := CORPORA | known | self.recipes()):
            raise EmodscError(f"Unknown corpus `{name}`. {suggest(name, names)}")
        return self.corpus(name)

    def _options(self, name: str) -> CorpusOptions:
        return cast(CorpusOptions, self.corpora.get(name, CorpusOptions()))

    def _source(self, collection: Collection) -> Source | None:
        if not (source := collection.source):
            return None
        options = self._options(collection.name)
        return replace(
            source,
            # With a mirror, nothing goes to the owners, and their credentials are not for it.
            routes=(Route(options.mirror),) if options.mirror else source.routes,
            md5=options.md5.lower() if options.md5 else source.md5,
            terms=None if collection.name in self.accepted_terms else source.terms,
        )
