import base64
import io
import re
import shutil

import polars as pl
import pytest
import soundfile
from builders import params_for, run_to_datasets, voice, write_clip

from emodsc.corpora.voices import generate
from emodsc.dataset.catalog import read_catalog, write_catalog
from emodsc.report.card import write_card
from emodsc.report.composition import dominant_speakers

OWN = {"pattern": "{label}/{speaker}_*"}


def card(workspace, params):
    run_to_datasets(workspace, params)
    write_card(workspace, params)
    return workspace.card.read_text(encoding="utf-8")


def text_of(page):
    return " ".join(re.sub(r"<[^>]+>", " ", page).split())


def sounds(page):
    found = re.findall(r'src="data:audio/wav;base64,([^"]+)"', page)
    return [soundfile.read(io.BytesIO(base64.b64decode(each)))[0] for each in found]


def test_the_card_counts_plays_and_needs_no_other_file(workspace):
    folder = workspace.raw / "synthetic"
    generate(folder, speakers=4, takes=1)
    shutil.copy(folder / "synthetic_f1_fear_1.wav", folder / "synthetic_f1_fear_2.wav")
    page = card(workspace, params_for(["synthetic", "savee"], experiment={"augment": ["stretch"]}))
    text = text_of(page)
    assert "synthetic 4 4 4 4 4 4 4 28" in text
    assert "train validation test all synthetic 14 7 7 28" in text
    assert "synthetic: 1 duplicate" in text
    assert "Only 1 of 2 corpora are in. Missing: savee." in text
    original, stretched = sounds(page)
    assert len(stretched) == pytest.approx(len(original) / 0.8, abs=1)
    assert not re.findall(r'(?:src|href)="(?!data:)', page)


@pytest.mark.parametrize("shareable", [False, True])
def test_own_text_stays_text_and_own_sound_stays_out_by_default(workspace, shareable):
    for seed in range(6):
        label = ["<b>x", "=1+1"][seed % 2]
        write_clip(workspace.raw / f"calls/{label}/<i>{seed // 2}_a.wav", voice(seed))
    options = {
        "calls": {**OWN, "licence": "<script>", **({"shareable": True} if shareable else {})}
    }
    page = card(workspace, params_for(["calls"], {"labels": "own"}, corpora_options=options))
    assert "&lt;b&gt;x" in page
    assert not re.search("<b>x|<i>|<script>", page)
    assert (len(sounds(page)), "data:image" in page) == (shareable, shareable)


def test_a_very_long_clip_and_the_catalogs_notes_are_shown(workspace):
    generate(workspace.raw / "synthetic", speakers=3, takes=1)
    text = text_of(card(workspace, params_for()))
    assert ("times as long" in text, "with a note" in text) == (False, False)
    catalog = read_catalog(workspace.catalog).drop("note", strict=False)
    path = "data/raw/synthetic/synthetic_f1_fear_1.wav"
    catalog = catalog.with_columns(duration=pl.when(path=path).then(300.0).otherwise(3.0))
    noted = catalog.with_columns(note=pl.when(path=path).then(pl.lit("cut short: by <b>half")))
    for rows in (catalog, noted):
        write_catalog(workspace.catalog, rows)
        write_card(workspace, params_for())
        text = text_of(workspace.card.read_text(encoding="utf-8"))
        assert "as long as the median of 3.0 s: 1." in text
        assert f"{path} fear 300.0" in text
    assert f"with a note synthetic: 1 cut short {path} cut short: by &lt;b&gt;half" in text


def test_a_restricted_corpus_is_shown_but_not_played(workspace):
    for seed, name in enumerate(f"{who}_{what}01" for who in ("DC", "JE", "JK") for what in "ah"):
        write_clip(workspace.raw / f"savee/{name}.wav", voice(seed))
    page = card(workspace, params_for(["savee"]))
    assert ("data:image" in page, sounds(page)) == (True, [])


def test_a_speaker_with_most_of_a_class_is_named():
    rows = pl.DataFrame({"split": "test", "label": list("aaaabb"), "speaker": list("xxxyxy")})
    assert dominant_speakers(rows) == [("test", "a", "x", 0.75)]
