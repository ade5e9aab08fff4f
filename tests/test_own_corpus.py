import shutil

import polars as pl
import pytest
from builders import params_for, run_catalog, run_to_datasets, voice, write_clip
from hypothesis import given
from hypothesis import strategies as st

from emodsc import EmodscError
from emodsc.corpora.pattern import compile_pattern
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
        (CLEAN.replace("fear/10", "fear/11"), "row 7: .*no audio file `fear/11_é.wav`"),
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
        ({"pattern": "{label}/*", "table": "a.csv"}, "give one of"),
        ({"tabel": "a.csv"}, "Did you mean `table`"),
    ],
)
def test_a_bad_declaration_is_named(options, message):
    with pytest.raises(EmodscError, match=message):
        params_for(["calls"], corpora_options={"calls": options})
