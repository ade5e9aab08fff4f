"""The corpora that have label files, in their owners' layouts with generated audio."""

import itertools

import polars as pl
import pytest
from builders import params_for, run_catalog, run_to_datasets, voice, write_clip

from emodsc import EmodscError
from emodsc.core.yaml_file import parse_yaml
from emodsc.corpora.base import Rating
from emodsc.corpora.clips import list_clips
from emodsc.corpora.download.state import overview, to_fetch
from emodsc.dataset.catalog import read_catalog
from emodsc.pipeline.init import preset_text
from emodsc.pipeline.params import check_params

SEEDS = itertools.count()
TURN = """[6.2901 - 8.2357]\t{name}\t{code}\t[2.5000, 3.0000, 2.0000]
C-E2:\tHappiness;\t()
C-E3:\tExcited; Other;\t(Anger; perhaps)
C-E4:\tNeutral;\t()
C-F1:\tFear;\t(curious)
A-E3:\tval 3; act 2; dom  2;\t()
A-E4:\tval 2; act 4; dom ;\t(val 5)
A-F1:\tval 5; act 5; dom  5;\t()

"""


def speak(path, **options):
    return write_clip(path, voice(next(SEEDS), 0.3), format="WAV", **options)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def preset(name):
    return check_params(parse_yaml(preset_text(name), name))


def test_emotale_has_its_raters_if_their_table_is_there(workspace):
    speak(workspace.raw / "emotale/wav/DK_001_A_1.wav")
    params = params_for(["emotale"])
    assert run_catalog(workspace, params)["source_label", "ratings"].row(0) == ("anger", None)
    header = ",".join(f"a{n}_{each}" for n in "123" for each in ("A", "V", "D", "cat"))
    write(
        workspace.raw / "emotale/annotations.csv",
        f"file,{header},gt_emotion\nDK_001_A_1.wav,4.0,1.5,4.5,A,3,2.5,5,B,5,2,4,H,A\n",
    )
    (clip,) = run_catalog(workspace, params).to_dicts()
    assert [each["label"] for each in clip["ratings"]] == ["anger", "boredom", "happiness"]
    assert (clip["arousal"], clip["valence"], clip["dominance"]) == (4, 2, 4.5)
    write(workspace.raw / "emotale/annotations.csv", f"file,{header}\nDK_001_A_1.wav,4.0\n")
    with pytest.raises(EmodscError, match="annotations.csv, row 2: a rating is missing"):
        run_catalog(workspace, params)


@pytest.fixture
def iemocap(workspace):
    codes = ("ang", "hap", "exc", "neu", "sad", "fru", "xxx")
    for session in range(1, 6):
        folder = workspace.raw / f"iemocap/IEMOCAP_full_release/Session{session}"
        dialogue, text = f"Ses0{session}F_impro01", "% [START_TIME - END_TIME] TURN_NAME\n\n"
        for speaker, (turn, code) in itertools.product("FM", enumerate(codes)):
            name = f"{dialogue}_{speaker}{turn:03}"
            speak(folder / f"sentences/wav/{dialogue}/{name}.wav")
            text += TURN.format(name=name, code=code)
        speak(folder / f"dialog/wav/{dialogue}.wav")
        write(folder / f"dialog/EmoEvaluation/{dialogue}.txt", text)
        write(folder / f"dialog/EmoEvaluation/Categorical/{dialogue}_e2_cat.txt", f"{name} :Fear;")
        write(folder / f"dialog/transcriptions/{dialogue}.txt", f"{name} [006.2-008.2]: Excuse me.")
    return folder


def test_iemocap_has_the_outside_raters_votes_and_scales(workspace, iemocap):
    clips = {c.name: c for _, c in list_clips(workspace, preset("iemocap").corpus("iemocap"))}
    assert clips["Ses03F_impro01_M002"].source_label == "excited"
    assert clips["Ses03F_impro01_M002"].ratings == (
        Rating("E2", "happiness"),
        Rating("E3", "excited"),
        Rating("E3", "other"),
        Rating("E4", "neutral"),
        Rating("E3", arousal=2, valence=3, dominance=2),
        Rating("E4", arousal=4, valence=2),
    )


def test_iemocaps_preset_has_four_classes_and_leaves_out_each_session(workspace, iemocap):
    (iemocap / "sentences/wav/Ses05F_impro01/Ses05F_impro01_M005.wav").unlink()
    folds = run_to_datasets(workspace, preset("iemocap")).folds
    counts = dict(folds.clips["label"].value_counts().rows())
    assert counts == {"anger": 10, "happiness": 20, "neutral": 10, "sadness": 10}
    assert [set(folds.rows(n).filter(split="test")["speaker"]) for n in range(len(folds))] == [
        {f"iemocap/Ses0{n}F", f"iemocap/Ses0{n}M"} for n in range(1, 6)
    ]
    reasons = read_catalog(workspace.catalog)["excluded"].drop_nulls().str.head(12)
    assert sorted(reasons) == ["copy: a whol"] * 5 + ["no such file"]


def test_meld_keeps_its_split_and_accounts_for_every_file_and_row(workspace):
    folder = workspace.raw / "meld/MELD.Raw"
    clips = {
        "train": "train/train_splits",
        "dev": "dev_splits_complete",
        "test": "output_repeated_splits_test",
    }
    header = "Sr No.,Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID\n"
    rows = [
        ("Ross", "joy"),
        ("Phoebe Sr", "anger"),
        ("Phoebe Sr.", "anger"),
        *[("Ross", "joy")] * 2,
    ]
    text = "".join(f'1,"He\x92s, ""so""",{s},{e},x,38,{n}\n' for n, (s, e) in enumerate(rows))
    for split, line in itertools.product(clips, range(5)):
        speak(folder / clips[split] / f"dia38_utt{line}.mp4")
    for split in clips:
        write(folder / f"{split}_sent_emo.csv", header + text)
    (folder / clips["train"] / "dia38_utt3.mp4").write_bytes(b"\0\0\0 ftypisom" + bytes(99))
    (folder / clips["dev"] / "dia38_utt3.mp4").rename(folder / clips["dev"] / "dia39_utt0.mp4")
    speak(folder / clips["test"] / "final_videos_testdia38_utt0.mp4")
    dataset = run_to_datasets(workspace, preset("meld"))
    assert "speakers shared" in dataset.protocol
    assert dataset.classes == ["anger", "happiness"]
    placed = dataset.folds.rows(0).group_by("split").agg(pl.col("clip_id").str.head(9))
    assert dict(placed.rows()) == {
        "train": ["meld/trai"] * 4,
        "validation": ["meld/dev/"] * 4,
        "test": ["meld/test"] * 4,
    }
    left_out = read_catalog(workspace.catalog).drop_nulls("excluded")["path", "excluded"].rows()
    assert {why.partition(":")[0]: path.rpartition("/")[2] for path, why in left_out} == {
        "unreadable": "dia38_utt3.mp4",
        "no such file": "dia38_utt3",
        "no label": "dia39_utt0.mp4",
        "too long": "dia38_utt4.mp4",
        "copy": "final_videos_testdia38_utt0.mp4",
    }


@pytest.mark.parametrize(
    ("name", "lacking"), [("iemocap", "dialog/EmoEvaluation"), ("meld", "train_sent_emo.csv")]
)
def test_a_missing_copy_and_missing_labels_get_their_next_step(workspace, name, lacking):
    corpus = preset(name).corpus(name)
    assert f"put it at data/raw/{name}" in overview(workspace, corpus, verify=False).next_step
    assert to_fetch(workspace, [corpus]) == []
    speak(workspace.raw / name / corpus.example)
    with pytest.raises(EmodscError, match=lacking):
        list_clips(workspace, corpus)


@pytest.mark.parametrize("name", ["iemocap", "nemo"])
def test_an_own_corpus_with_a_built_in_name_stays_the_users(workspace, name):
    params = params_for([name], corpora_options={name: {"pattern": "{speaker}_{label}"}})
    assert to_fetch(workspace, params.used_collections()) == []
    for speaker, label in itertools.product(("ann", "bo", "cy"), ("happy", "sad")):
        speak(workspace.raw / name / f"{speaker}_{label}.wav")
    assert run_to_datasets(workspace, params).folds.clips.height == 6
    speak(workspace.raw / name / "ann_hapy.wav")
    with pytest.raises(EmodscError, match="`hapy`, which is none of the seven"):
        run_to_datasets(workspace, params)


def test_iemocaps_scales_cover_the_undecided_turns_too(workspace, iemocap):
    for place, file in enumerate(sorted(iemocap.parent.glob("*/dialog/EmoEvaluation/*.txt")), 1):
        write(file, file.read_text().replace("act 2", f"act {place}"))
    params = params_for(["iemocap"], {"targets": ["arousal"]}, {"model": "probe"})
    assert run_to_datasets(workspace, params).folds.clips.height == 70
