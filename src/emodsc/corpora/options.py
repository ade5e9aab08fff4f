"""An entry under `corpora` in params.yaml: options for a built-in corpus, or a user's own."""

from dataclasses import replace
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator, model_validator

from emodsc.core.settings import Name, Settings, Several, Text
from emodsc.corpora.base import Corpus
from emodsc.corpora.pattern import compile_pattern
from emodsc.corpora.source import Route


class CorpusOptions(Settings):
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

    def applied_to(self, corpus: Corpus, *, accepted: bool) -> Corpus:
        if source := corpus.source:
            source = replace(source, terms=None if accepted else source.terms)
            source = replace(source, md5=self.md5.lower() if self.md5 else source.md5)
            if self.mirror:
                # Nothing then goes to the owners, and their credentials are not for a mirror.
                source = replace(source, routes=(Route(self.mirror),))
        return replace(corpus, languages=self.languages or corpus.languages, source=source)


def _keys_as_text(given: Any) -> Any:
    return {str(key): to for key, to in given.items()} if isinstance(given, dict) else given


class OwnOptions(Settings):
    folder: str | None = None
    table: str | None = None
    columns: dict[Literal["path", "label", "speaker", "gender", "language", "split"], Text] = {}
    """The table's headings, where they are not the usual ones."""
    ignore_columns: Several[Text] = ()
    """Headings to read nothing into, such as a `channel` that is not the audio's."""
    pattern: str | None = None
    label_folders: bool = False
    labels: Annotated[dict[str, Text | None], BeforeValidator(_keys_as_text)] = {}
    """Labels to rename, or with null to leave out."""
    speakers_of: Name | None = None
    licence: str = "not stated"
    citation: str = ""
    shareable: bool = False
    """Whether the data card may show and play one of its clips."""

    @model_validator(mode="after")
    def _check(self) -> "OwnOptions":
        if bool(self.table) + bool(self.pattern) + self.label_folders != 1:
            raise ValueError("give one of `table`, `pattern` and `label_folders: true`.")
        if self.pattern:
            compile_pattern(self.pattern)
        return self
