"""Encoders on Hugging Face's Hub, known by their commit and by a hash of their files."""

from functools import cache
from pathlib import Path

from emodsc.core.errors import Unavailable, first_line
from emodsc.core.files import read_json, write_json
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest
from emodsc.features.encoders.folders import SETTINGS, WEIGHTS


@cache
def snapshot(name: str, revision: str) -> Path:
    """Fetch config.json alone, into a folder that the Hub's cache names for its commit."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision)).parent
    except Exception as error:
        # The client raises its own errors, and those of its HTTP library, with no common base.
        raise Unavailable(
            f"embedding: {name} is no folder, and its revision `{revision}` cannot be fetched "
            f"from Hugging Face ({first_line(error)}). Check the name and the network, or download "
            "it elsewhere and set `features.embedding.encoder` to its folder."
        ) from None


@cache
def fingerprint(name: str, commit: str) -> str:
    """Hash the Hub's own hashes of the weights and settings, so that no weights are downloaded."""
    note = store_folder() / "encoders/hub" / f"{digest(name, commit)}.json"
    if not note.exists():
        try:
            files = [*SETTINGS, *_weight_files(name, commit)]
            found = digest({file: _hash(name, commit, file) for file in files})
        except Exception:
            # With the Hub out of reach, in whatever way, the commit stands for its files.
            return commit
        write_json(note, found)
    return str(read_json(note))


def download(name: str, commit: str) -> list[Path]:
    """Fetch the weights that the Hub's cache lacks, with a progress bar."""
    from huggingface_hub import hf_hub_download

    try:
        files = _weight_files(name, commit)
        return [Path(hf_hub_download(name, file, revision=commit)) for file in files]
    except Exception as error:
        raise Unavailable(
            f"embedding: the weights of {name} cannot be fetched from Hugging Face "
            f"({first_line(error)}). Check the network, and run again."
        ) from None


def _weight_files(name: str, commit: str) -> list[str]:
    from huggingface_hub import hf_hub_download

    for whole, _, index in WEIGHTS:
        if _hash(name, commit, whole):
            return [whole]
        if _hash(name, commit, index):
            parts = read_json(Path(hf_hub_download(name, index, revision=commit)))["weight_map"]
            return [index, *set(parts.values())]
    raise FileNotFoundError(name)


@cache
def _hash(name: str, commit: str, file: str) -> str | None:
    """Return None for a file that the commit lacks."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
    from huggingface_hub.errors import HfHubHTTPError

    # The cache names each file for its hash, and remembers those that do not exist.
    cached = try_to_load_from_cache(name, file, revision=commit)
    if isinstance(cached, str) and Path(cached).is_symlink():
        return Path(cached).readlink().name
    if not isinstance(cached, str | None):
        return None
    try:
        return get_hf_file_metadata(hf_hub_url(name, file, revision=commit)).etag or commit
    except HfHubHTTPError as error:
        if error.response.status_code != 404:
            raise
        return None
