import os
import shutil
import zipfile

import polars as pl
import pytest
from builders import params_for, run_catalog, run_to_datasets, voice, write_clip
from hypothesis import given
from hypothesis import strategies as st

from emodsc import EmodscError
from emodsc.corpora.base import AudioFile, CorpusFiles
from emodsc.corpora.own import compile_pattern
from emodsc.corpora.voices import generate

CLIPS = [
    (f"{label}/{who}_é.wav", label, who)
    for who in ("01", "02", "10")
    for label in ("anger", "fear")
]
CLEAN = "path,label,speaker\n" + "".join(",".join(clip) + "\n" for clip in CLIPS)


@pytest.fixture(autouse=True)
def recordings(workspace):
    for seed, (path, _, _) in enumerate(CLIPS):
        write_clip(workspace.raw / "calls" / path, voice(seed))


def declared(workspace, text=CLEAN, encoding="utf-8", corpora=("calls",), dataset=None, **options):
    (workspace.root / "labels.csv").write_bytes(text.encode(encoding))
    if not options.keys() & {"pattern", "label_folders"}:
        options.setdefault("table", "labels.csv")
    return params_for(corpora, dataset, corpora_options={"calls": options})


def facts(workspace, *arguments, **options):
    rows = run_to_datasets(workspace, declared(workspace, *arguments, **options)).rows
    return sorted(rows["clip_id", "label", "speaker"].rows())


EXPECTED = sorted((f"calls/{path}", label, f"calls/{who}") for path, label, who in CLIPS)
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "title": "Call labels, May\n\n" + CLEAN,
    "headings": CLEAN.replace("path,label,speaker", "File name, Emotion ,Speaker ID"),
    "spellings": CLEAN.replace(",anger", ",Angry ", 1).replace(",anger", ",ANGER"),
    "backslashes": CLEAN.replace("/", "\\"),
    "another machine": CLEAN.replace("\nanger/", "\nC:\\Users\\me\\Calls\\Anger\\"),
    "no suffix": CLEAN.replace(".wav", ""),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "a row twice": CLEAN + CLEAN.splitlines()[1],
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_saved_equals_a_clean_one(workspace, form):
    assert facts(workspace, SAVED[form]) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_windows_encodings_equal_utf8(workspace, encoding):
    assert facts(workspace, CLEAN, encoding) == EXPECTED


def test_parquet_other_headings_and_a_pattern_equal_the_table(workspace):
    table = pl.DataFrame(CLIPS, ["path", "mood", "speaker"], orient="row")
    table.write_parquet(workspace.root / "labels.parquet")
    assert facts(workspace, table="labels.parquet", columns={"label": "Mood"}) == EXPECTED
    assert facts(workspace, pattern="{label}/{speaker}_*.wav") == EXPECTED


def test_the_folder_may_lie_anywhere(workspace, tmp_path):
    moved = (workspace.raw / "calls").rename(tmp_path / "my calls")
    assert facts(workspace, folder=str(moved)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",01\n", ",1\n", 1), "row 3: the speakers `1` and `01` may be one person"),
        (CLEAN.replace(",02\n", ",\n", 1), "row 4: no speaker"),
        (CLEAN.replace("_é", "_a", 4), "4 of its 6 paths fit no audio file .first: row 2, `anger"),
        (CLEAN.replace("fear/10", "10"), "row 7: `10_é.wav` may be anger/10_é.wav or fear/"),
        (CLEAN + "anger/01_é.wav,fear,01", "rows 2 and 8 say different things"),
        (CLEAN.replace(",anger", ",angr", 1), "anger/01_é.wav has the label `angr`"),
        (CLEAN.replace("label", "mood"), "header with `path` and `label`"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_table_gets_its_place_and_cause(workspace, text, message):
    with pytest.raises(EmodscError, match=message):
        facts(workspace, text)


def test_all_doubtful_rows_are_named_at_once(workspace):
    text = CLEAN.replace("fear/10", "10").replace(",02\n", ",\n") + "anger/01_é.wav,fear,01"
    with pytest.raises(EmodscError, match=r"(?s)row 7: .*rows 2 and 8 .*row 4: .*row 5: "):
        facts(workspace, text)


def test_a_missing_an_extra_and_a_broken_file_are_named_and_the_run_goes_on(workspace, caplog):
    (workspace.raw / "calls/fear/10_é.wav").rename(workspace.raw / "calls/extra.wav")
    (workspace.raw / "calls/fear/02_é.wav").write_text("no audio")
    catalog = run_catalog(workspace, declared(workspace, CLEAN + ",fear,02\nfear/10_é.wav,fear,10"))
    left_out = dict(catalog.drop_nulls("excluded")["clip_id", "excluded"].rows())
    assert left_out.pop("calls/fear/02_é.wav").startswith("unreadable")
    assert left_out == {
        "calls/extra.wav": "not in the table",
        "calls/fear/10_é.wav": "no such file: labels.csv, row 7, 9",
        "calls/row 8": "no such file: labels.csv, row 8",
    }
    assert catalog.height == 8
    assert all(name in caplog.text for name in ("extra.wav", "fear/10_é.wav", "fear/02_é.wav"))


def with_column(heading, cell):
    header, *rows = CLEAN.splitlines()
    return "\n".join([f"{header},{heading}", *(f"{row},{cell}" for row in rows)])


def labels_of(workspace, text, files=tuple(path for path, _, _ in CLIPS), **options):
    recipe = declared(workspace, text, **options).corpus("calls").recipe
    given = CorpusFiles("calls", [AudioFile(file, file, file) for file in files], [], workspace)
    return [label for _, label in recipe.clips(given)]


def test_a_column_of_unclear_meaning_is_refused_unless_ignored(workspace):
    for heading in (
        *("start", "End", "StartTime", "Begin Time - hh:mm:ss.ms", "end (ms)", "t_start", "tmax"),
        *("offset", "onset_s", "segment_end_sec", "start_sample", "From", "Timestamp", "time [s]"),
    ):
        with pytest.raises(EmodscError, match="corpora.calls.ignore_columns") as refused:
            labels_of(workspace, with_column(heading, "0"))
        assert f"`{heading}`" in str(refused.value)
        assert len(labels_of(workspace, with_column(heading, "0"), ignore_columns=heading)) == 6


def test_harmless_columns_pass(workspace):
    clean = labels_of(workspace, CLEAN)
    harmless = "duration length_s text channels vocal_channel n_raters rater_agreement trend send"
    for column in [*((h, "2") for h in harmless.split()), ("end", ""), ("time", "2024-05-01 9:00")]:
        assert labels_of(workspace, with_column(*column)) == clean
    chosen = {"label": "rater1"}
    assert labels_of(workspace, CLEAN.replace("label", "rater1"), columns=chosen) == clean


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("later", ["Stop", 'Stop it" he said', 'Stop it"'])
@pytest.mark.parametrize("suffix", [".wav", ""])
def test_a_quote_left_open_is_named_with_its_row(workspace, separator, later, suffix):
    text = with_column("text", "x").replace(",x", ",ok", 1).replace(",x", ',"Go away', 1)
    text = text.replace(",x", f",{later}", 1).replace(",", separator).replace(".wav", suffix)
    with pytest.raises(EmodscError, match="row 3: a quote is left open.*`anger/02_é"):
        labels_of(workspace, text)


def test_a_quote_left_open_before_the_path_is_named(workspace):
    text = 'text,path,label\n"Go,anger/01_é.wav,anger\naway",fear/01_é.wav,fear'
    with pytest.raises(EmodscError, match="row 2: a quote is left open.*`anger/01_é"):
        labels_of(workspace, text)


@pytest.mark.parametrize("cell", ['"No,\nwell, no, I, said ""no""\r\n\nnever"', '"Go" he said'])
def test_quotes_that_hide_no_row_are_read(workspace, cell):
    assert labels_of(workspace, with_column("text", cell)) == labels_of(workspace, CLEAN)


def with_speakers(first, second):
    return CLEAN.replace(",01\n", f",{first}\n").replace(",02\n", f",{second}\n")


def test_names_that_may_be_one_person_are_refused_and_no_others(workspace):
    for pair in (
        *("José|Jose", "spk_1|spk 1", "spk_1|spk1", "Spk-01|spk1", "Søren|soren", "İpek|ipek"),
        *("1_11|1-11", "1.0|1", "'01|1", "O'Neil|ONeil", "\uff21\uff11|a1"),
    ):
        with pytest.raises(EmodscError, match="row 4: .* may be one person .see row 2"):
            labels_of(workspace, with_speakers(*pair.split("|")))
    for pair in (
        "1_11|11_1",
        "1_11|111",
        "s1|s100",
        "田中|山田",
        "राम|रीमा",
        "かと|かど",
        "Йон|Ион",
    ):
        assert len({e.speaker for e in labels_of(workspace, with_speakers(*pair.split("|")))}) == 3


def test_corpora_with_the_same_speakers_must_spell_them_alike(workspace):
    write_clip(workspace.raw / "more/anger/1_a.wav", voice(100))
    pattern = {"pattern": "{label}/{speaker}_*"}
    options = {"calls": pattern, "more": pattern}
    assert run_catalog(workspace, params_for(list(options), corpora_options=options)).height == 7
    options["more"] = {**pattern, "speakers_of": "calls"}
    with pytest.raises(EmodscError, match="more: the speakers `calls/01` and `calls/1` may be one"):
        run_catalog(workspace, params_for(list(options), corpora_options=options))


@pytest.mark.parametrize("form", ["pattern", "table", "tar"])
def test_a_name_that_is_not_utf8_keeps_its_label_and_speaker(workspace, form):
    folder = workspace.raw / "calls"
    try:
        (folder / CLIPS[0][0]).rename(folder / os.fsdecode(b"anger/01_k\xf6ln.wav"))
    except OSError:
        pytest.skip("this file system allows only UTF-8")
    if form == "tar":
        shutil.make_archive(folder, "tar", folder)
        shutil.rmtree(folder)
    options = {} if form == "table" else {"pattern": "{label}/{speaker}_*"}
    found = facts(workspace, CLEAN.replace("01_é", "01_köln", 1), **options)
    assert found == [(r"calls/anger/01_k\xf6ln.wav", "anger", "calls/01"), *EXPECTED[1:]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_a_zip_that_does_not_state_its_encoding_equals_the_folder(workspace, encoding):
    archive, accent = workspace.raw / "calls.zip", "é".encode(encoding)
    stand_in = "~" * len(accent)
    with zipfile.ZipFile(archive, "w") as zipped:
        for path, _, _ in CLIPS:
            zipped.write(workspace.raw / "calls" / path, path.replace("é", stand_in))
    archive.write_bytes(archive.read_bytes().replace(f"{stand_in}.wav".encode(), accent + b".wav"))
    shutil.rmtree(workspace.raw / "calls")
    assert facts(workspace) == EXPECTED


def test_labels_can_be_renamed_or_left_out_and_no_file_vanishes(workspace):
    text = CLEAN.replace(",anger", ",Cross", 1).replace(",fear", ",bored", 1)
    text = text.replace(",anger,02", ",,02").replace("fear/10_é.wav,fear,10", "")
    catalog = run_catalog(
        workspace, declared(workspace, text, labels={"cross": "angry", "bored": None})
    )
    assert catalog["emotion"][0] == "anger"
    assert catalog["excluded"].to_list() == [
        *(None, "no label", None),
        *("label left out: bored", None, "not in the table"),
    ]


def test_without_speakers_the_setting_is_named(workspace):
    with pytest.raises(
        EmodscError, match="calls does not name its speakers.*`split.by: recording`"
    ):
        facts(workspace, label_folders=True)
    split = {"split": {"by": "recording", "test": 0.3}}
    found = facts(workspace, dataset=split, label_folders=True)
    assert found == [(clip, label, None) for clip, label, _ in EXPECTED]


def test_a_table_can_bring_its_split_which_is_audited(workspace):
    text = CLEAN.replace("speaker", "speaker,split")
    text = (
        text.replace(",01\n", ",01,Test\n")
        .replace(",02\n", ",02,dev\n")
        .replace(",10\n", ",10,train\n")
    )
    own = {"split": {"given": ["calls"]}}
    rows = run_to_datasets(workspace, declared(workspace, text, dataset=own)).rows
    assert dict(rows["speaker", "split"].rows()) == {
        "calls/01": "test",
        "calls/02": "validation",
        "calls/10": "train",
    }
    with pytest.raises(EmodscError, match="the same speaker is in test and train"):
        facts(workspace, text.replace("01,Test", "01,train", 1), dataset=own)


def test_adding_it_moves_no_one_and_its_copy_of_a_built_in_clip_goes(workspace):
    generate(workspace.raw / "synthetic", speakers=5, takes=1)
    whole = {"balance": "none"}
    alone = run_to_datasets(workspace, params_for(dataset=whole)).rows
    shutil.copy(
        workspace.raw / "synthetic/synthetic_f1_anger_1.wav", workspace.raw / "calls" / CLIPS[0][0]
    )
    params = declared(workspace, corpora=["calls", "synthetic"], dataset=whole)
    mixed = run_to_datasets(workspace, params).rows
    assert mixed.filter(corpus="synthetic").equals(alone)
    assert mixed.filter(corpus="calls").height == len(CLIPS) - 1


def test_corpora_with_the_same_speakers_are_dealt_together(workspace):
    for seed, (path, _, _) in enumerate(CLIPS, 100):
        write_clip(workspace.raw / "more" / path, voice(seed))
    pattern = {"pattern": "{label}/{speaker}_*"}
    options = {"calls": pattern, "more": {**pattern, "speakers_of": "calls"}}
    rows = run_to_datasets(workspace, params_for(list(options), corpora_options=options)).rows
    assert (rows.height, rows.select("speaker", "split").n_unique()) == (12, 3)


@given(st.lists(st.text("abcé.+( 1", min_size=1), min_size=3, max_size=3), st.sampled_from("_-/"))
def test_a_pattern_reads_back_what_was_filled_in(words, between):
    speaker, rest, label = words
    pattern = compile_pattern(between.join(["{speaker}", "*", "{label}.wav"]))
    found = pattern.search("outer/" + between.join([speaker, rest, label]))
    assert found.groupdict() == {"speaker": speaker, "label": label}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pattern": "{speker}_{label}"}, "Did you mean `speaker`"),
        ({"pattern": "{speaker}{label}"}, "a character between"),
        ({"pattern": "*.wav"}, "give {label}"),
        ({"pattern": "{label}/*", "table": "a.csv"}, "unless a table"),
        ({"annotations": "elan", "table": "a.csv"}, "give one of"),
        ({"tabel": "a.csv"}, "Did you mean `table`"),
    ],
)
def test_a_bad_declaration_is_named(options, message):
    with pytest.raises(EmodscError, match=message):
        params_for(["calls"], corpora_options={"calls": options})
