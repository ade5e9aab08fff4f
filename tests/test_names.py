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
    ],
)
def test_layouts_agree(corpus, one, other):
    assert parse_clip(corpus, one) == parse_clip(corpus, other)
    assert parse_clip(corpus, one).excluded is None


@given(st.sampled_from(REAL), st.text())
def test_any_text_gives_a_label_or_a_reason(corpus, path):
    label = parse_clip(corpus, path)
    assert label.excluded or label.source_label


@given(st.sampled_from(REAL), st.lists(st.text("xyzé _", min_size=1), max_size=3), st.data())
def test_outer_folders_and_one_changed_letter_break_nothing(corpus, folders, data):
    example = CORPORA[corpus].example
    assert parse_clip(corpus, "/".join([*folders, example])) == parse_clip(corpus, example)
    place = data.draw(st.integers(0, len(example) - 1))
    changed = example[:place] + data.draw(st.characters()) + example[place + 1 :]
    assert parse_clip(corpus, changed).emotion in (*EMOTIONS, None)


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


@pytest.mark.parametrize("corpus", REAL[:11])
def test_every_listed_path_is_recognised(real_data, corpus):
    paths = (real_data / f"listings/{corpus}.txt").read_text(encoding="utf-8").splitlines()
    assert len(paths) == CORPORA[corpus].files == CORPORA[corpus].count(paths)
    assert [path for path in paths if parse_clip(corpus, path).excluded == UNRECOGNISED] == []
