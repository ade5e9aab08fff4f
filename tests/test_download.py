import base64
import hashlib
import itertools
import json
import logging
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from builders import params_for, voice, write_clip
from owners_site import Site, zipped

from emodsc import EmodscError
from emodsc.augment.rir import Rir
from emodsc.core.folders import download_folder
from emodsc.corpora import crema_d
from emodsc.corpora.download import http
from emodsc.corpora.download.fetch import announce, download_collection
from emodsc.corpora.download.source import Batch
from emodsc.corpora.download.state import overview, to_fetch, waiting_for
from emodsc.corpora.find import find_audio
from emodsc.corpora.known import DOWNLOADS

FILES = {f"emodb/wav/03a01W{take}.wav": take.encode() * 40_000 for take in "abc"}
ARCHIVE = zipped(FILES)
PAGE = (200, {"Content-Type": "text/html; charset=utf-8"}, b"<html>Please sign in</html>")
POINTER = (200, {}, b"version https://git-lfs")
CREMA_GITHUB = (
    "/media.githubusercontent.com/media/CheyneyComputerScience/CREMA-D"
    "/1658cd342dff90010aa843eaeebd53610a08b1dc/AudioWAV/"
)
CREMA_GITLAB = "/gitlab.com/cs-cooper-lab/crema-d-mirror/-/raw/main/AudioWAV/"
JL_KAGGLE = "/www.kaggle.com/api/v1/datasets/download/tli725/jl-corpus"
JL_GITHUB = (
    "/media.githubusercontent.com/media/tli725/JL-Corpus/3e44073145ebb9ae8f642abd14dd24df8772dfe0"
    "/Raw%20JL%20corpus%20%28unchecked%20and%20unannotated%29.zip"
)
TESS_ARCHIVE, TESS_LIST = (
    f"/borealisdata.ca/api/{call}/:persistentId/?persistentId=doi:10.5683/SP2/E8H2MF"
    for call in ("access/dataset", "datasets")
)
TESS_FILE = "/borealisdata.ca/api/access/datafile/"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(http, "time", SimpleNamespace(sleep=slept.append))
    return slept


def served(site, name="emodb", content=ARCHIVE, files=3, **changes):
    """The built-in corpus with its first route alone, which leads to the site."""
    site.files["/archive"] = content
    source = DOWNLOADS[name].source
    md5 = source.md5 and hashlib.md5(content).hexdigest()
    route = source.routes[0]._replace(url=f"{site.url}/archive")
    source = replace(source, **{"routes": (route,), "md5": md5, **changes})
    return replace(DOWNLOADS[name], source=source, files=files)


def rerouted(site, corpus, files, sha256=None, **changes):
    """The corpus with all its routes, each host being a folder of the site."""
    routes = tuple(
        route._replace(
            url=f"{site.url}/{route.url.partition('://')[2]}", sha256=route.sha256 and sha256
        )
        for route in corpus.source.routes
    )
    return replace(corpus, source=replace(corpus.source, routes=routes, **changes), files=files)


def asked(site):
    return [path for path, _ in site.requests]


def download(corpus):
    download_collection(corpus, lambda parts: [part() for part in parts])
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


def test_a_429_that_names_no_time_is_given_a_minute(site, waits):
    site.faults["/archive"] = [(429,), (429, {"Retry-After": "soon"}), (429, {"Retry-After": "5"})]
    assert download(served(site)) == FILES
    assert waits == [60, 60, 5]


def test_each_request_names_the_program(site):
    site.faults["/archive"] = [(302, {"Location": "/archive"}), "cut"]
    download(served(site))
    assert [sent["User-Agent"].partition("/")[0] for _, sent in site.requests] == ["emodsc"] * 3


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


def actors(count):
    """A file for each of so many CREMA-D actors, and a batch for each file."""
    files = {f"{1001 + actor}_DFA_ANG_XX.wav": bytes([actor]) for actor in range(count)}
    hashes = {name: hashlib.sha256(content).hexdigest().encode() for name, content in files.items()}
    return files, [Batch([name], hashlib.sha256(hashes[name]).hexdigest()) for name in files]


def test_single_files_are_checked_and_only_a_bad_batch_is_fetched_again(site):
    files, batches = actors(2)
    site.files = {f"/archive/{name}": content for name, content in files.items()}
    site.faults[f"/archive/{max(files)}"] = [POINTER] * 2
    corpus = served(site, "crema_d", files=2, batches=lambda: batches)
    fails(corpus, "1002_DFA_ANG_XX.wav have the wrong checksum")
    assert download(corpus) == files
    assert asked(site).count(f"/archive/{min(files)}") == 1


@pytest.mark.parametrize("faults", [[(403,)], [(429,)] * 6, [POINTER] * 2])
def test_gitlab_takes_over_crema_d_where_github_stopped(site, faults):
    files, batches = actors(4)
    names = sorted(files)
    site.files = {folder + n: files[n] for folder in (CREMA_GITHUB, CREMA_GITLAB) for n in names}
    site.faults[CREMA_GITHUB + names[1]] = list(faults)
    assert download(rerouted(site, DOWNLOADS["crema_d"], 4, batches=lambda: batches)) == files
    assert asked(site) == [
        CREMA_GITHUB + names[0],
        *[CREMA_GITHUB + names[1]] * len(faults),
        *(CREMA_GITLAB + name for name in names[1:]),
    ]


def test_the_flows_connections_all_leave_a_failed_route(site, tmp_path):
    files, batches = actors(20)
    site.files = {CREMA_GITLAB + name: content for name, content in files.items()}
    routes = rerouted(site, DOWNLOADS["crema_d"], 20).source.routes
    program = f"""
from dataclasses import replace
from emodsc.corpora.known import DOWNLOADS
from emodsc.corpora.download.source import Batch, Route, Source
source = Source({routes}, 1, batches=lambda: {batches})
DOWNLOADS["crema_d"] = replace(DOWNLOADS["crema_d"], source=source, files=20)
from emodsc.corpora.settings import CorpusSettings
assert CorpusSettings().collection("crema_d").source == source, "it would ask the owners"
from emodsc.cli.main import main
main()
"""
    command = [sys.executable, "-c", program, "download", "crema_d"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert done.stderr.count("404 Not Found. Trying the next route") == 1
    assert 1 <= sum(path.startswith(CREMA_GITHUB) for path in asked(site)) <= 4
    assert sorted(path.name for path in download_folder("crema_d").iterdir()) == sorted(files)


def test_all_routes_have_one_checksum_and_the_error_names_each_ones_cause(site):
    corpus = rerouted(site, DOWNLOADS["emodb"], 3, md5=hashlib.md5(ARCHIVE).hexdigest())
    second = "/zenodo.org/api/records/7447302/files/emodb.zip/content"
    site.files[second] = zipped(dict.fromkeys(FILES, b"other"))
    fails(corpus, r"\nRoute 1 .* 404 Not Found.\nRoute 2 .* MD5 checksum is .*\nRun again")
    site.files[second] = ARCHIVE
    assert download(corpus) == FILES
    assert not download_folder("emodb").with_suffix(".partial").exists()


def test_jl_comes_from_github_under_its_own_checksum_if_kaggle_refuses(site, workspace):
    files = {"JL(wav+txt)/male1_sad_1a_1.wav": b"x"}
    archive = zipped(files)
    corpus = rerouted(site, DOWNLOADS["jl"], 1, hashlib.sha256(archive).hexdigest())
    site.faults[JL_KAGGLE] = [(401,)] * 2
    site.files[JL_GITHUB] = zipped(dict.fromkeys(files, b"other"))
    assert download(corpus) == {}
    assert "emodsc download jl" in waiting_for(workspace, corpus)
    site.files[JL_GITHUB] = archive
    assert download(corpus) == files


def test_another_route_must_give_the_first_downloads_clips_but_not_its_extras(site, monkeypatch):
    monkeypatch.setenv("KAGGLE_API_TOKEN", "secret")
    site.files[JL_KAGGLE] = zipped({"a/male1_sad_1a_1.wav": b"x", "survey/example.wav": b"y"})
    download(rerouted(site, DOWNLOADS["jl"], 1))
    shutil.rmtree(download_folder("jl"))
    del site.files[JL_KAGGLE]
    site.files[JL_GITHUB] = zipped({"b/male1_sad_1a_1.wav": b"other"})
    fails(rerouted(site, DOWNLOADS["jl"], 1), "Route 2 .* 1 files differ")
    site.files[JL_GITHUB] = zipped({"b/male1_sad_1a_1.wav": b"x"})
    assert download(rerouted(site, DOWNLOADS["jl"], 1))
    assert {path for path, sent in site.requests if sent["Authorization"]} == {JL_KAGGLE}


def serve_dataverse(site, files):
    entries = []
    for number, (name, content) in enumerate(files.items()):
        site.files[f"{TESS_FILE}{number}"] = content
        entry = {"id": number, "filename": name, "md5": hashlib.md5(content).hexdigest()}
        entries.append({"label": name, "restricted": False, "dataFile": entry})
    answer = {"status": "OK", "data": {"latestVersion": {"files": entries}}}
    site.files[TESS_LIST] = json.dumps(answer).encode()


def test_tess_comes_file_by_file_under_the_owners_md5s_if_its_archive_is_short(site):
    words = map("".join, itertools.product("abcdefghijk", repeat=2))
    files = {f"OAF_{word}_sad.wav": word.encode() for word in words}
    corpus = rerouted(site, DOWNLOADS["tess"], len(files))
    serve_dataverse(site, {**files, "About.pdf": b"x"})
    site.files[TESS_ARCHIVE] = zipped({min(files): files[min(files)]})
    site.faults[f"{TESS_FILE}110"] = [(200, {}, b"other")] * 2
    fails(corpus, r"holds 1 of the 121 files.\n.*OAF_ka_sad.wav's MD5 checksum is")
    assert download(corpus) == files
    assert asked(site).count(f"{TESS_FILE}0") == 1


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        ({"../OAF_back_sad.wav": b"x"}, "lacks plain names"),
        ({}, "holds 0 of the 1 files"),
        (None, "lacks plain names"),
    ],
)
def test_a_bad_list_of_files_is_refused(site, store, listed, message):
    serve_dataverse(site, listed or {})
    if listed is None:
        site.files[TESS_LIST] = b'{"status": "ERROR"'
    fails(rerouted(site, DOWNLOADS["tess"], 1), message)
    assert not list(store.parent.rglob("*.wav"))


@pytest.mark.parametrize("name", DOWNLOADS)
def test_a_mirror_replaces_every_route_of_the_owners(site, name):
    corpus = params_for(corpora_options={name: {"mirror": f"{site.url}/mirror"}}).collection(name)
    assert {urlsplit(route.url).hostname for route in corpus.source.routes} == {"127.0.0.1"}
    assert "Route 2" not in fails(corpus, "answers 404")
    inside = {"crema_d": "/1001_DFA_ANG_XX.wav", "shemo": "/female.zip"}
    assert asked(site) == ["/mirror" + inside.get(name, "")]


def test_crema_ds_names_and_checksums_are_the_owners(real_data):
    lines = (real_data / "listings/crema_d.sha256").read_text().splitlines()
    owners = {path.removeprefix("AudioWAV/"): sha for sha, path in map(str.split, lines)}
    batches = crema_d.batches()
    assert [name for batch in batches for name in batch.names] == sorted(owners)
    for names, checksum in batches:
        joined = "".join(owners[name] for name in names)
        assert hashlib.sha256(joined.encode()).hexdigest()[:22] == checksum


def test_drive_is_asked_directly_and_its_refusal_quoted(site):
    path = (
        "/drive.usercontent.google.com/download"
        "?id=1scuFwqh8s7KIYAfZW1Eu6088ZAK2SI-v&export=download&confirm=t"
    )
    files = {"ESD/0011/Neutral/0011_000001.wav": b"x"}
    site.files[path] = zipped(files)
    site.faults[path] = [(*PAGE[:2], b"<html><title>Google Drive - Quota exceeded</title>")]
    corpus = rerouted(site, DOWNLOADS["esd"], 1)
    fails(corpus, "not the file: 'Google Drive - Quota exceeded'")
    assert download(corpus) == files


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


def test_echothief_is_fetched_for_rir_alone_and_is_no_corpus(workspace):
    def missing(**rir):
        params = params_for(experiment={"augment": ["rir"]}, augmentations={"rir": rir})
        return [each.name for each in to_fetch(workspace, params.used_collections())]

    assert (missing(), missing(folder="synthetic")) == (["echothief"], [])
    write_clip(workspace.raw / "EchoThief/Caves/a.wav", voice())
    assert (missing(), list(Rir().pinned(workspace).responses)) == ([], ["Caves/a.wav"])
    with pytest.raises(EmodscError, match="Unknown corpus `echothief`"):
        params_for().corpus("echothief")


def test_echothief_downloads_like_a_corpus(site):
    files = {f"EchoThiefImpulseResponseLibrary/Caves/{n}.wav": b"x" for n in range(115)}
    assert download(served(site, "echothief", zipped(files), 115)) == files


def test_shemos_two_archives_are_each_checked_and_make_one_corpus(site):
    files = {"F03S02.wav": b"she", "M02F01.wav": b"he"}
    packed = {f"{name[0]}.zip": zipped({name: content}) for name, content in files.items()}
    archives = tuple((name, hashlib.sha256(each).hexdigest()) for name, each in packed.items())
    site.files = {f"/archive/{name}": content for name, content in packed.items()}
    site.faults["/archive/M.zip"] = [POINTER] * 2
    corpus = served(site, "shemo", files=2, archives=archives)
    fails(corpus, "SHA256 checksum is")
    assert download(corpus) == files
    assert asked(site).count("/archive/F.zip") == 1


@pytest.mark.parametrize("changed", ["wav/DK_001_A_1.wav", "annotations.csv"])
def test_an_archive_packed_on_request_is_checked_by_its_audio_and_labels(site, changed):
    files = {"wav/DK_001_A_1.wav": b"sound", "annotations.csv": b"labels"}
    hashes = "".join(sorted(hashlib.sha256(each).hexdigest() for each in files.values()))
    pinned = {"files": 1, "contents": hashlib.sha256(hashes.encode()).hexdigest()}
    fails(served(site, "emotale", zipped(files | {changed: b"x"}), **pinned), "wrong checksum")
    files["README.md"] = b"any"
    assert download(served(site, "emotale", zipped(files), **pinned)) == files
