import io
import shutil
import tarfile
import zipfile

import polars as pl
import pytest
from builders import params_for, run_catalog, voice, write_clip

from emodsc import EmodscError
from emodsc.corpora import archives

NAMES = [f"{speaker}a01{emotion}a.wav" for speaker in ("03", "08", "09") for emotion in "WT"]


@pytest.fixture
def corpus(workspace):
    for seed, name in enumerate(NAMES):
        write_clip(workspace.raw / "emodb/wav" / name, voice(seed))
    return workspace.raw / "emodb"


def catalog(workspace):
    return run_catalog(workspace, params_for(["emodb"]))


def usable(workspace):
    return catalog(workspace).filter(pl.col("excluded").is_null()).drop("path")


def reasons(workspace):
    return dict(catalog(workspace).drop_nulls("excluded")["clip_id", "excluded"].rows())


def test_a_messy_copy_equals_a_clean_one(workspace, corpus):
    clean = usable(workspace)
    shutil.copytree(corpus / "wav", corpus / "Émo DB/again/WAV")
    for junk in ("__MACOSX/wav/._03a01Wa.wav", "wav/._03a01Wa.wav", ".DS_Store", "wav/03a01Wa.txt"):
        (corpus / junk).parent.mkdir(parents=True, exist_ok=True)
        (corpus / junk).write_bytes(b"junk")
    (corpus / "wav/up").symlink_to(corpus)
    (corpus / "wav/further").symlink_to(workspace.root)
    assert clean.height == len(NAMES)
    assert usable(workspace).equals(clean)
    assert catalog(workspace).height == 2 * len(NAMES)


@pytest.mark.parametrize("kind", ["zip", "gztar", "link"])
def test_an_archive_or_a_link_equals_a_folder(workspace, corpus, tmp_path, kind):
    clean, moved = usable(workspace), corpus.rename(tmp_path / "elsewhere")
    if kind == "link":
        corpus.symlink_to(moved)
    else:
        shutil.make_archive(str(corpus), kind, moved)
    assert usable(workspace).equals(clean)
    assert len(list(workspace.raw.iterdir())) == 1


def test_every_bad_file_keeps_a_row_with_its_reason(workspace, corpus):
    (corpus / "10a01Wa.wav").write_bytes(b"")
    (corpus / "11a01Wa.wav").symlink_to("nowhere")
    write_clip(corpus / "notes.wav", voice(99))
    assert reasons(workspace) == {
        "emodb/10a01Wa": "unreadable: the file is empty",
        "emodb/11a01Wa": "unreadable: No such file or directory",
        "emodb/notes.wav": "name not recognised",
    }


def test_identical_audio_keeps_one_clip_or_with_two_labels_none(workspace, corpus):
    shutil.copy(corpus / "wav/03a01Wa.wav", corpus / "03a01Wb.wav")
    shutil.copy(corpus / "wav/08a01Wa.wav", corpus / "08a01Fa.wav")
    assert reasons(workspace) == {
        "emodb/03a01Wb": "duplicate: the same audio as emodb/03a01Wa",
        "emodb/08a01Fa": "conflicting labels: the same audio as emodb/08a01Wa",
        "emodb/08a01Wa": "conflicting labels: the same audio as emodb/08a01Fa",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0", "4 files.*`git lfs pull`"),
        (b"not audio", "4 of 6 files cannot be used"),
    ],
)
def test_a_mostly_unreadable_corpus_stops_the_run(workspace, corpus, content, message):
    for name in NAMES[:4]:
        (corpus / "wav" / name).write_bytes(content)
    with pytest.raises(EmodscError, match=message):
        catalog(workspace)


def test_unrecognised_names_stop_the_run(workspace):
    write_clip(workspace.raw / "emodb/clip1.wav", voice())
    with pytest.raises(EmodscError, match="none of its 1 files.*look like"):
        catalog(workspace)


@pytest.mark.parametrize(
    "name", ["../out.wav", "/tmp/out.wav", "a\\..\\..\\out.wav", "C:\\out.wav"]
)
def test_a_member_outside_the_archive_is_refused(workspace, store, name):
    with zipfile.ZipFile(workspace.raw / "emodb.zip", "w") as archive:
        archive.writestr(name, b"x")
    with pytest.raises(EmodscError, match="points outside"):
        catalog(workspace)
    assert not list(store.rglob("*.wav"))


def test_a_link_out_of_a_tar_is_refused(workspace):
    with tarfile.open(workspace.raw / "emodb.tar", "w") as archive:
        member = tarfile.TarInfo("wav")
        member.type, member.linkname = tarfile.SYMTYPE, "../.."
        archive.addfile(member, io.BytesIO())
    with pytest.raises(EmodscError, match="points outside"):
        catalog(workspace)


def test_an_archive_past_the_limit_is_refused(workspace, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(workspace.raw / "emodb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(NAMES[0], bytes(10**6 + 1))
    with pytest.raises(EmodscError, match="past the limit"):
        catalog(workspace)
