"""An entry under `corpora` in params.yaml."""

from dataclasses import replace

from emodsc.corpora.base import Corpus
from emodsc.settings import Settings, Several


class CorpusOptions(Settings):
    languages: Several[str] = ()
    """Two-letter codes to admit, in place of the corpus's default."""

    def applied_to(self, corpus: Corpus) -> Corpus:
        return replace(corpus, languages=self.languages or corpus.languages)
