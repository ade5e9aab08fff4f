"""The built-in corpora by name."""

from dataclasses import replace
from os import PathLike
from pathlib import PurePosixPath

from emodsc.corpora.asvp_esd import ASVP_ESD
from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.crema_d import CREMA_D
from emodsc.corpora.emodb import EMODB
from emodsc.corpora.emovo import EMOVO
from emodsc.corpora.esd import ESD
from emodsc.corpora.jl import JL
from emodsc.corpora.mesd import MESD
from emodsc.corpora.ravdess import RAVDESS, RAVDESS_SONG
from emodsc.corpora.savee import SAVEE
from emodsc.corpora.synthetic import SYNTHETIC
from emodsc.corpora.tess import TESS
from emodsc.errors import EmodscError, suggest

CORPORA = {
    corpus.name: corpus
    for corpus in (
        RAVDESS,
        RAVDESS_SONG,
        SAVEE,
        CREMA_D,
        TESS,
        JL,
        ASVP_ESD,
        ESD,
        EMODB,
        EMOVO,
        MESD,
        SYNTHETIC,
    )
}
UNRECOGNISED = "name not recognised"


def family_of(corpus: str) -> str:
    return CORPORA[corpus].family if corpus in CORPORA else corpus


def parse_clip(corpus: str, relative_path: str | PathLike[str]) -> ClipLabel:
    """Return what a path inside a built-in corpus says of its clip. The file is not opened.

    A name that does not fit the corpus gives a label with only `excluded` set.
    """
    if corpus not in CORPORA:
        raise EmodscError(f"Unknown corpus `{corpus}`. {suggest(corpus, CORPORA)}")
    return label_clip(CORPORA[corpus], str(relative_path))


def label_clip(corpus: Corpus, relative_path: str) -> ClipLabel:
    label = corpus.parse(PurePosixPath(relative_path.replace("\\", "/")))
    if label is None:
        return ClipLabel(excluded=UNRECOGNISED)
    excluded = label.excluded
    if not excluded and label.language and label.language not in corpus.languages:
        excluded = f"other language: {label.language}"
    speaker = label.speaker and f"{corpus.family}/{label.speaker}"
    return replace(label, speaker=speaker, excluded=excluded)
