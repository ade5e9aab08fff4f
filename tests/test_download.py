import base64
import hashlib
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest
from builders import params_for
from owners_site import Site, zipped

from emodsc import EmodscError
from emodsc.corpora import crema_d_files
from emodsc.corpora.find import find_audio
from emodsc.corpora.known import DOWNLOADS
from emodsc.corpora.source import Batch
from emodsc.download import http
from emodsc.download.corpus import announce, downloading
from emodsc.download.overview import overview
from emodsc.download.state import to_fetch, waiting_for
from emodsc.workspace import download_folder

FILES = {f"emodb/wav/03a01W{take}.wav": take.encode() * 40_000 for take in "abc"}
ARCHIVE = zipped(FILES)
PAGE = (200, {"Content-Type": "text/html; charset=utf-8"}, b"<html>Please sign in</html>")


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(http, "time", SimpleNamespace(sleep=asked.append))
    return asked


def served(site, name="emodb", content=ARCHIVE, files=3, **changes):
    """The built-in corpus, with its owners' address replaced by the site's."""
    site.files["/archive"] = content
    source = DOWNLOADS[name].source
    md5 = source.md5 and hashlib.md5(content).hexdigest()
    source = replace(source, **{"url": f"{site.url}/archive", "md5": md5, **changes})
    return replace(DOWNLOADS[name], source=source, files=files)


def download(corpus):
    with downloading(corpus) as parts:
        for part in parts:
            part()
    folder = download_folder(corpus.name)
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def fails(corpus, message):
    with pytest.raises(EmodscError, match=message) as caught:
        download(corpus)
    assert not download_folder(corpus.name).exists()
    return str(caught.value)


def test_a_download_is_used_and_never_repeated(site, workspace):
    corpus = served(site)
    assert to_fetch(workspace, [corpus]) == [corpus]
    with ThreadPoolExecutor(2) as runs:
        assert list(runs.map(download, [corpus, corpus])) == [FILES, FILES]
    assert (len(site.requests), to_fetch(workspace, [corpus])) == (1, [])
    assert find_audio(workspace, corpus)[0].path == "downloads/emodb/emodb/wav/03a01Wa.wav"
    assert not list(workspace.raw.iterdir())


def test_a_users_copy_is_never_downloaded(site, workspace):
    (workspace.raw / "EmoDB.zip").write_bytes(ARCHIVE)
    assert to_fetch(workspace, [served(site)]) == []


def test_a_broken_download_resumes_where_it_stopped(site):
    site.faults["/archive"] = ["cut"] * 8
    assert download(served(site)) == FILES
    assert site.requests[1][1]["Range"] == f"bytes={len(ARCHIVE) // 2}-"


@pytest.mark.parametrize("changed", [False, True])
def test_the_next_run_resumes_unless_the_file_has_changed(site, changed):
    site.faults["/archive"] = ["cut", (404,)]
    fails(served(site, md5=None), "answers 404")
    files = dict.fromkeys(FILES, b"new") if changed else FILES
    assert download(served(site, content=zipped(files) if changed else ARCHIVE, md5=None)) == files
    assert site.requests[-1][1]["Range"]


def test_retries_back_off_and_respect_retry_after(site, waits):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=600), usegmt=True)
    site.faults["/archive"] = [
        (503,),
        (503,),
        (429, {"Retry-After": "90"}),
        (503, {"Retry-After": later}),
    ]
    assert download(served(site)) == FILES
    assert waits == [1, 2, 90, pytest.approx(600, abs=30)]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([(503,)] * 6, "answers 503, 6 times in a row"),
        ([(429, {"Retry-After": "86400"})], "asks for 86400 s of rest"),
        ([PAGE], "a web page, not the file"),
        ([(200, {}, ARCHIVE[:-1] + b"x")] * 2, "MD5 checksum is"),
        ([(200, {"Content-Length": 10**12}, b"x")], "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failure_is_named_and_the_next_run_recovers(site, faults, message):
    site.faults["/archive"] = list(faults)
    assert "corpora.emodb.mirror" in fails(served(site), message)
    assert download(served(site)) == FILES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped(dict(list(FILES.items())[:2])), "holds 2 of the 3 files"),
        (ARCHIVE[:-200], "not a whole ZIP"),
        (b"<html>served as a file</html>", "not a whole ZIP"),
        (zipped({**FILES, "../../../out.wav": b"x"}), "points outside"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_without_a_checksum_the_content_is_checked(site, store, content, message):
    fails(served(site, content=content, md5=None), message)
    assert not list(store.parent.rglob("*.wav"))


def test_later_copies_are_checked_against_the_first(site, workspace):
    corpus = served(site, md5=None)
    download(corpus)
    assert overview(workspace, corpus, verify=True) == ("downloaded", 3, None)
    (download_folder("emodb") / min(FILES)).write_bytes(b"changed")
    assert "1 files are missing or changed" in overview(workspace, corpus, verify=True).next_step
    shutil.rmtree(download_folder("emodb"))
    other = zipped({**FILES, min(FILES): b"other"})
    fails(served(site, content=other, md5=None), "1 files differ from those of the first download")


def test_single_files_are_checked_and_only_a_bad_batch_is_fetched_again(site):
    files = {f"100{actor}_DFA_ANG_XX.wav": bytes([actor]) for actor in (1, 2)}
    hashes = {name: hashlib.sha256(content).hexdigest().encode() for name, content in files.items()}
    batches = [Batch([name], hashlib.sha256(hashes[name]).hexdigest()) for name in files]
    site.files = {f"/archive/{name}": content for name, content in files.items()}
    site.faults[f"/archive/{max(files)}"] = [(200, {}, b"version https://git-lfs")] * 2
    corpus = served(site, "crema_d", files=2, batches=lambda: batches)
    fails(corpus, "1002_DFA_ANG_XX.wav have the wrong checksum")
    assert download(corpus) == files
    assert [path for path, _ in site.requests].count(f"/archive/{min(files)}") == 1


def test_crema_ds_names_and_checksums_are_the_owners(real_data):
    lines = (real_data / "listings/crema_d.sha256").read_text().splitlines()
    owners = {path.removeprefix("AudioWAV/"): sha for sha, path in map(str.split, lines)}
    batches = crema_d_files.batches()
    assert [name for batch in batches for name in batch.names] == sorted(owners)
    for names, checksum in batches:
        joined = "".join(owners[name] for name in names)
        assert hashlib.sha256(joined.encode()).hexdigest()[:22] == checksum


def test_drives_confirmation_is_followed_and_its_refusal_quoted(site):
    form = (
        f'<form id="download-form" action="{site.url}/download" method="get">'
        '<input type="hidden" name="id" value="1"><input type="hidden" name="confirm" value="t">'
        "</form>"
    )
    quota = b'<p class="uc-error-subcaption">Too many users have downloaded this file.</p>'
    site.faults["/archive"] = [(*PAGE[:2], quota), (*PAGE[:2], form.encode())]
    files = {"ESD/0011/Neutral/0011_000001.wav": b"x"}
    site.files["/download?id=1&confirm=t"] = zipped(files)
    fails(served(site, "esd", files=1), "Too many users")
    assert download(served(site, "esd", files=1)) == files


@pytest.mark.parametrize("name", ["esd", "savee", "emovo"])
def test_terms_must_be_accepted_first(workspace, name):
    waiting = params_for([name]).used_corpora()
    assert to_fetch(workspace, waiting) == []
    assert "accepted_terms" in waiting_for(workspace, waiting[0])
    assert len(to_fetch(workspace, params_for([name], accepted_terms=name).used_corpora())) == 1


def test_jl_waits_for_a_token_which_reaches_no_file_log_or_other_site(
    site, workspace, store, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG, "emodsc")
    files = {"JL(wav+txt)/male1_sad_1a_1.wav": b"x"}
    corpus = served(site, "jl", files=1)
    site.wants_authorisation = "Bearer right-secret"
    assert download(corpus) == {}
    assert "KAGGLE_API_TOKEN" in waiting_for(workspace, corpus)
    monkeypatch.setenv("KAGGLE_API_TOKEN", "wrong-secret")
    assert to_fetch(workspace, [corpus]) == [corpus]
    message = fails(corpus, "answers 401")
    monkeypatch.setenv("KAGGLE_API_TOKEN", "right-secret\n")
    with Site() as storage:
        storage.files["/signed?key=secret"] = zipped(files)
        site.faults["/archive"] = [(302, {"Location": f"{storage.url}/signed?key=secret"})]
        assert download(corpus) == files
    assert site.requests[-1][1]["Authorization"] == site.wants_authorisation
    assert storage.requests[0][1]["Authorization"] is None
    assert "secret" not in message + caplog.text
    assert not any(b"secret" in path.read_bytes() for path in store.rglob("*") if path.is_file())


def test_savee_needs_its_login_and_a_mirror_never_gets_it(site, monkeypatch):
    archive = zipped({"AudioData/DC/a01.wav": b"x"})
    site.wants_authorisation = "Basic " + base64.b64encode(b"me:secret").decode()
    fails(served(site, "savee", archive, 1), "Set SAVEE_USERNAME and SAVEE_PASSWORD")
    monkeypatch.setenv("SAVEE_USERNAME", "me")
    monkeypatch.setenv("SAVEE_PASSWORD", "secret")
    mirrored = params_for(corpora_options={"savee": {"mirror": f"{site.url}/archive"}})
    fails(mirrored.corpus("savee"), "answers 401")
    assert download(served(site, "savee", archive, 1))


def test_a_mirror_with_a_password_is_refused_without_repeating_it():
    with pytest.raises(EmodscError, match="would be saved in Git") as caught:
        params_for(corpora_options={"savee": {"mirror": "http://me:secret@127.0.0.1/a.zip"}})
    assert "secret" not in str(caught.value)


def test_size_and_room_are_told_first(site, caplog):
    caplog.set_level(logging.INFO, "emodsc")
    announce([served(site)])
    assert "emodb, about 40 MB" in caplog.text
    with pytest.raises(EmodscError, match="Make room, or set EMODSC_STORE"):
        announce([served(site, megabytes=10**12)])
    assert site.requests == []


@pytest.mark.parametrize(
    ("name", "folder"),
    [
        ("ravdess", ""),
        ("ravdess_song", ""),
        ("tess", ""),
        ("savee", "AudioData/"),
        ("emodb", "emodb/"),
        ("emovo", "EMOVO/"),
        ("mesd", "cy34mh68j9-5/"),
        ("jl", ""),
    ],
)
def test_the_owners_layouts_pass_the_count(site, real_data, name, folder):
    paths = (real_data / f"listings/{name}.txt").read_text(encoding="utf-8").splitlines()
    files = {folder + (p.replace("_", "/") if name == "savee" else p): b"x" for p in paths}
    files["MANIFEST.TXT"] = b"x"
    assert download(served(site, name, zipped(files), DOWNLOADS[name].files)) == files


def test_echothief_downloads_like_a_corpus(site):
    files = {f"EchoThiefImpulseResponseLibrary/Caves/{n}.wav": b"x" for n in range(115)}
    assert download(served(site, "echothief", zipped(files), 115)) == files
