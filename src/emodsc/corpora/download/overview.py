"""What `emodsc corpora` says of one corpus."""

from typing import NamedTuple

from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles
from emodsc.corpora.base import Corpus
from emodsc.corpora.download.record import changed_files
from emodsc.corpora.download.state import waiting_for
from emodsc.corpora.find import find_audio, find_copy


class Overview(NamedTuple):
    state: str
    files: int = 0
    next_step: str | None = None


def overview(user: UserFiles, corpus: Corpus, *, verify: bool) -> Overview:
    copy = find_copy(user, corpus)
    if step := waiting_for(user, corpus):
        return Overview("waits for you", next_step=step)
    if corpus.source and not copy:
        size = f"about {corpus.source.megabytes:,} MB"
        return Overview("absent", next_step=f"Run `emodsc download {corpus.name}` ({size}).")
    try:
        files = [file.relative for file in find_audio(user, corpus)]
        if corpus.files:
            count = corpus.count(files)
        else:
            count = sum(not each.excluded for each in corpus.labels(user, files))
    except EmodscError as error:
        return Overview("faulty", next_step=str(error).removeprefix(f"{corpus.name}: "))
    if copy and copy.downloaded:
        again = f"Delete {copy.location}, and it will be downloaded again."
        if verify and (changed := changed_files(corpus.name)):
            fault = f"{len(changed):,} files are missing or changed (first: {changed[0]})."
            return Overview("faulty", count, f"{fault} {again}")
        whole = count >= corpus.files
        return Overview("downloaded", count) if whole else Overview("faulty", count, again)
    if count < corpus.files:
        step = "Your copy is used as it is. Move it away to have the whole corpus downloaded."
        return Overview("your copy, partial", count, step)
    return Overview("your copy", count)
