"""The built-in corpora by name."""

from os import PathLike

from emodsc.core.errors import EmodscError, suggest
from emodsc.corpora.asvp_esd import ASVP_ESD
from emodsc.corpora.base import ClipLabel
from emodsc.corpora.cafe import CAFE
from emodsc.corpora.crema_d import CREMA_D
from emodsc.corpora.download.source import ECHOTHIEF, Collection
from emodsc.corpora.emodb import EMODB
from emodsc.corpora.emotale import EMOTALE
from emodsc.corpora.emovo import EMOVO
from emodsc.corpora.esd import ESD
from emodsc.corpora.iemocap import IEMOCAP
from emodsc.corpora.jl import JL
from emodsc.corpora.meld import MELD
from emodsc.corpora.mesd import MESD
from emodsc.corpora.nemo import NEMO
from emodsc.corpora.ravdess import RAVDESS, RAVDESS_SONG
from emodsc.corpora.savee import SAVEE
from emodsc.corpora.shemo import SHEMO
from emodsc.corpora.subesco import SUBESCO
from emodsc.corpora.synthetic import SYNTHETIC
from emodsc.corpora.tess import TESS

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
        NEMO,
        EMOTALE,
        SUBESCO,
        CAFE,
        SHEMO,
        IEMOCAP,
        MELD,
        SYNTHETIC,
    )
}
DOWNLOADS: dict[str, Collection] = {
    each.name: each for each in (*CORPORA.values(), ECHOTHIEF) if each.source
}


def parse_clip(corpus: str, relative_path: str | PathLike[str]) -> ClipLabel:
    """Return what a path inside a built-in corpus says of its clip. The file is not opened.

    A name that does not fit the corpus gives a label with only `excluded` set. What is in label
    files is not given: any ratings, IEMOCAP's and MELD's labels, and MELD's speakers.
    """
    if corpus not in CORPORA:
        raise EmodscError(f"Unknown corpus `{corpus}`. {suggest(corpus, CORPORA)}")
    return CORPORA[corpus].label(str(relative_path))
