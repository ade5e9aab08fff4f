import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emodsc import EmodscError, parse_clip
from emodsc.corpora.base import EMOTIONS, UNRECOGNISED
from emodsc.corpora.known import CORPORA

REAL = [name for name in CORPORA if name != "synthetic"]


@pytest.mark.parametrize(
    ("corpus", "path", "speaker", "gender", "language", "emotion"),
    [
        ("ravdess", "Actor_12/03-01-02-01-02-01-12.wav", "ravdess/12", "female", "en", "neutral"),
        ("ravdess_song", "03-02-06-01-02-01-01.wav", "ravdess/01", "male", "en", "fear"),
        ("crema_d", "AudioWAV/1002_DFA_DIS_XX.wav", "crema_d/1002", "female", "en", "disgust"),
        ("tess", "OA_bite_neutral.wav", "tess/OAF", "female", "en", "neutral"),
        ("tess", "YAF_pleasant_surprised/YAF_back_ps.wav", "tess/YAF", "female", "en", "surprise"),
        ("savee", "AudioData/DC/sa01.wav", "savee/DC", "male", "en", "sadness"),
        ("jl", "male2_excited_10a_1.wav", "jl/male2", "male", "en", None),
        ("asvp_esd", "03-01-05-01-30-50-02-02-02.wav", "asvp_esd/50", "male", "en", "anger"),
        ("esd", "0015/Happy/train/0015_000701.wav", "esd/0015", "female", "en", "happiness"),
        ("emodb", "wav/03a01Ea.wav", "emodb/03", "male", "de", "disgust"),
        ("emovo", "f1/pau-f1-b1.wav", "emovo/f1", "female", "it", "fear"),
        ("mesd", "Anger_M_A_de_nuevo.wav", None, "male", "es", "anger"),
        ("nemo", "samples/KD0_surprised_12.wav", "nemo/KD0", "female", "pl", "surprise"),
        ("emotale", "wav/DK_004_A_5.wav", "emotale/004", "male", "da", "anger"),
        ("emotale", "wav/EN_016_B_1.wav", "emotale/016", "female", "en", None),
        ("subesco", "M_04_NIPUN_S_9_SAD_3].wav", "subesco/M_04", "male", "bn", "sadness"),
        ("cafe", "ColŠre/Faible/02-C-1-1.wav", "cafe/02", "female", "fr", "anger"),
        ("cafe", "Surprise/Fort/11-S-2-6.wav", "cafe/11", "male", "fr", "surprise"),
        ("shemo", "male/M02F01.wav", "shemo/M02", "male", "fa", "fear"),
        ("shemo", "F03W02.wav", "shemo/F03", "female", "fa", "surprise"),
        ("iemocap", "Ses05M_script01_1b_F003.wav", "iemocap/Ses05F", "female", "en", None),
        ("meld", "dev_splits_complete/dia3_utt12.mp4", None, None, "en", None),
    ],
)
def test_a_name_gives_its_facts(corpus, path, speaker, gender, language, emotion):
    label = parse_clip(corpus, path)
    assert (label.speaker, label.gender, label.language) == (speaker, gender, language)
    assert (label.emotion, label.excluded) == (emotion, None)


@pytest.mark.parametrize(
    ("corpus", "one", "other"),
    [
        ("savee", "AudioData/DC/a01.wav", "ALL/DC_a01.wav"),
        ("savee", "audiodata\\dc\\a01.WAV", "DC_a01.wav"),
        ("tess", "OAF_Fear/OAF_back_fear.wav", "oaf_back_FEAR.wav"),
        ("esd", "0011/Angry/train/0011_000400.wav", "0011_000400.wav"),
        ("crema_d", "1040_ITH_SAD_X.wav", "é b/1040_ITH_SAD_XX.wav"),
        ("cafe", "Dégoût/Fort/12-D-2-6.wav", "D‚go–t/12-d-2-6.aiff"),
        ("subesco", "F_02_MONIKA_S_2_SURPRISE_3].wav", "f_02_monika_s_2_surprise_3.wav"),
        ("meld", "train/output_repeated_splits_test/dia1_utt0.mp4", "test_dia1_utt0.wav"),
    ],
)
def test_layouts_agree(corpus, one, other):
    assert parse_clip(corpus, one) == parse_clip(corpus, other)
    assert parse_clip(corpus, one).excluded is None


@given(st.sampled_from(REAL), st.text())
def test_any_text_gives_a_label_or_a_reason(corpus, path):
    label = parse_clip(corpus, path)
    assert label.excluded or label.source_label or (label.name and CORPORA[corpus].recipe)


@given(st.sampled_from(REAL), st.lists(st.text("xyzé _", min_size=1), max_size=3), st.data())
def test_outer_folders_and_one_changed_letter_break_nothing(corpus, folders, data):
    example = CORPORA[corpus].example
    assert parse_clip(corpus, "/".join([*folders, example])) == parse_clip(corpus, example)
    place = data.draw(st.integers(0, len(example) - 1))
    changed = example[:place] + data.draw(st.characters()) + example[place + 1 :]
    assert parse_clip(corpus, changed).emotion in (*EMOTIONS, None)


@given(st.sampled_from(REAL), st.sampled_from([str.upper, str.lower]), st.sampled_from("/\\"))
def test_case_slashes_and_format_change_nothing(corpus, cased, slash):
    example = CORPORA[corpus].example
    other = cased(example[:-4] + ".flac").replace("/", slash)
    assert parse_clip(corpus, other) == parse_clip(corpus, example)
    assert parse_clip(corpus, other).name


@given(st.integers(1, 5), *[st.sampled_from("FM")] * 2, st.integers(0, 999))
def test_an_iemocap_turn_is_its_speakers_whoever_wore_the_markers(session, marked, speaks, turn):
    label = parse_clip("iemocap", f"Ses0{session}{marked}_impro05a_{speaks}{turn:03}.wav")
    assert (label.speaker, label.gender[0]) == (f"iemocap/Ses0{session}{speaks}", speaks.lower())


@given(st.integers(0, 1100), st.integers(0, 40))
def test_melds_splits_never_share_a_name(dialogue, line):
    folders = ("train/train_splits", "dev_splits_complete", "output_repeated_splits_test")
    labels = [parse_clip("meld", f"test/{each}/dia{dialogue}_utt{line}.mp4") for each in folders]
    assert [label.given_split for label in labels] == ["train", "validation", "test"]
    assert len({label.name for label in labels}) == 3


def test_an_unknown_corpus_gets_the_nearest_name():
    with pytest.raises(EmodscError, match="Did you mean `crema_d`"):
        parse_clip("cremad", "x.wav")


def test_every_published_label_is_reproduced(real_data):
    with (real_data / "listings/emodsc-published.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    labels = [parse_clip(row["corpus"], row["path"]) for row in rows]
    assert len(rows) == 33_186
    assert [label.emotion for label in labels] == [row["emotion"] for row in rows]
    assert not any(label.excluded for label in labels)


@pytest.mark.parametrize("corpus", REAL[: REAL.index("nemo")])
def test_every_listed_path_is_recognised(real_data, corpus):
    paths = (real_data / f"listings/{corpus}.txt").read_text(encoding="utf-8").splitlines()
    assert len(paths) == CORPORA[corpus].files == CORPORA[corpus].count(paths)
    assert [path for path in paths if parse_clip(corpus, path).excluded == UNRECOGNISED] == []
