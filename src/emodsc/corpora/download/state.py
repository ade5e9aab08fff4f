"""Which corpora are at hand, which can be fetched, and which wait for the user."""

import os
from pathlib import Path

from emodsc.core.folders import UserFiles, download_folder
from emodsc.corpora.base import Corpus
from emodsc.corpora.find import find_copy


def refusal_mark(corpus: Corpus) -> Path:
    """Remembers that a site wants credentials, so that not every run asks it again."""
    return download_folder(corpus.name).with_suffix(".refused")


def login_advice(corpus: Corpus) -> str:
    if not (login := corpus.source and corpus.source.login):
        return ""
    return f"Set {f'{login.token}, or ' if login.token else ''}{login.user} and {login.password}."


def waiting_for(user: UserFiles, corpus: Corpus) -> str | None:
    """Return what the user must do before an absent corpus can be fetched, if anything."""
    if not corpus.source or find_copy(user, corpus):
        return None
    own_copy = f"Or put a copy at data/raw/{corpus.name}."
    if corpus.source.terms:
        return (
            f"{corpus.source.terms} at {corpus.homepage}, then add {corpus.name} to "
            f"`accepted_terms` in params.yaml. {own_copy}"
        )
    login = corpus.source.login
    if login and refusal_mark(corpus).exists():
        given = any(os.environ.get(name) for name in (login.token, login.user) if name)
        again = f"Or try again with `emodsc download {corpus.name}`."
        step = f"The site wants a login. {login_advice(corpus)} {again} {own_copy}"
        return None if given else step
    return None


def included(user: UserFiles, corpora: list[Corpus]) -> list[Corpus]:
    """Return the corpora that a run uses: all but those that wait for the user."""
    return [corpus for corpus in corpora if not waiting_for(user, corpus)]


def to_fetch(user: UserFiles, corpora: list[Corpus]) -> list[Corpus]:
    ready = included(user, corpora)
    return [corpus for corpus in ready if corpus.source and not find_copy(user, corpus)]
