"""CREMA-D with the votes of those who heard the voice alone: about ten listeners for each clip."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from pydantic import Field

from emodsc.core.errors import EmodscError, first_line
from emodsc.core.files import file_digest, naming_a_full_disk
from emodsc.core.folders import UserFiles, download_folder
from emodsc.corpora.base import (
    UNRECOGNISED,
    AudioFile,
    ClipLabel,
    Corpus,
    CorpusFiles,
    CorpusRecipe,
    Listed,
    Rating,
    with_slashes,
)
from emodsc.corpora.crema_d import COMMIT, CREMA_D, LABELS, parse
from emodsc.corpora.find import find_files

log = logging.getLogger(__name__)

_FILE = "tabulatedVotes.csv"
_OWNERS = (
    f"https://raw.githubusercontent.com/CheyneyComputerScience/CREMA-D/{COMMIT}/processedResults"
)
SHA256 = "774d9d759cb5caf2542758a39eca8c0f1d2777f9987ff5d5adf8066d192f377b"
_WORDS = {code[0]: word for code, word in LABELS.items()}


class Listeners(CorpusRecipe):
    label_suffixes = (_FILE.lower(),)

    mirror: str | None = Field(None, exclude=True)

    @property
    def example(self) -> str:
        return CREMA_D.example

    def clips(self, files: CorpusFiles) -> Iterator[Listed]:
        votes = read_votes(self.table(files.label_files))
        for file in files.recordings:
            if label := parse(PurePosixPath(with_slashes(file.relative))):
                yield file, replace(label, ratings=votes.get(label.name, ()))
            else:
                yield file, ClipLabel(excluded=UNRECOGNISED)

    def table(self, in_copy: list[AudioFile]) -> Path:
        """Return the one in the user's copy, or else the owners', which is downloaded once."""
        from filelock import FileLock

        from emodsc.corpora.download import http

        if in_copy:
            return Path(in_copy[0].location)
        path = download_folder("crema_d.votes") / _FILE
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")), naming_a_full_disk(path.parent):
            if path.exists() and file_digest(path) == SHA256:
                return path
            log.info("To download: crema_d's votes, about 4 MB")
            url = f"{(self.mirror or _OWNERS).rstrip('/')}/{_FILE}"
            try:
                with http.client(None) as session:
                    http.fetch(session, url, path, lambda _: None)
                if (found := file_digest(path)) != SHA256:
                    path.unlink()
                    raise http.DownloadFailed(f"its SHA256 checksum is {found}, not {SHA256}.")
            except http.DownloadFailed as error:
                raise EmodscError(
                    f"crema_d: the download of {_FILE} failed: {error} Run again, or put the "
                    f"owners' processedResults/{_FILE} in your copy at data/raw/crema_d."
                ) from None
        return path


def fetch_votes(user: UserFiles, corpus: Corpus) -> None:
    """Get a corpus's votes now, if they are asked for, so that a later run needs no network."""
    if isinstance(recipe := corpus.recipe, Listeners):
        recipe.table(find_files(user, corpus, recipe.label_suffixes)[1])


def read_votes(table: Path) -> dict[str | None, tuple[Rating, ...]]:
    import polars as pl

    try:
        rows = pl.read_csv(table.read_bytes(), infer_schema=False)
        # An id is 100,000 times the kind of stimulus plus the clip's number. Kind 1 is voice only.
        heard = rows.filter(pl.first().cast(pl.Int32) // 100_000 == 1)
        counts = heard.select("fileName", pl.col(*_WORDS).fill_null("").cast(pl.UInt8)).rows()
    except pl.exceptions.PolarsError as error:
        raise EmodscError(
            f"{table} is not as the owners wrote it ({first_line(error)}). Remove it, and theirs "
            "will be downloaded."
        ) from None
    votes = [Rating(label=word) for word in _WORDS.values()]
    return {
        label.name: tuple(vote for vote, n in zip(votes, own, strict=True) for _ in range(n))
        for name, *own in counts
        if (label := parse(PurePosixPath(name or "")))
    }
