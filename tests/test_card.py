import base64
import io
import re
import shutil

import polars as pl
import pytest
import soundfile
from builders import dataset_of, fake_catalog, params_for, run_to_datasets, voice, write_clip

from emodsc.corpora.voices import generate
from emodsc.dataset.catalog import completed, read_catalog, write_catalog
from emodsc.report.accounting import account
from emodsc.report.card import write_card
from emodsc.report.composition import corpus_guess, dominant_speakers
from emodsc.report.members import members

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
    assert not re.findall(r'(?:src|href)="(?!data:|index.html")', page)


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
    assert (len(sounds(page)), "data:image/png" in page) == (shareable, shareable)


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
    assert ("data:image/png" in page, sounds(page)) == (True, [])


def test_a_speaker_with_most_of_a_class_is_named():
    rows = pl.DataFrame({"split": "test", "label": list("aaaabb"), "speaker": list("xxxyxy")})
    assert dominant_speakers(rows) == [("test", "a", "x", 0.75)]


def test_every_lost_clip_has_its_own_reason(workspace):
    (workspace.root / "fixes.csv").write_text("clip_id,correction\nemodb/01_anger_0,drop\n")
    emodb = fake_catalog({"emodb": 4}, 1, ["anger", "fear", "boredom"])
    ravdess = fake_catalog({"ravdess": 3}, 1, ["anger", "fear", "calm"])
    copies = {"ravdess/01_fear_0": "emodb/01_fear_0", "ravdess/02_fear_0": "emodb/02_anger_0"}
    catalog = completed(pl.concat([emodb, ravdess])).with_columns(
        pl.col("take").replace(copies),
        excluded=pl.when(clip_id="emodb/04_fear_0").then(pl.lit("silent")),
    )
    balance = {"by": "undersample", "order": "before_split"}
    split = {"by": "recording", "test": 0.4, "validation": 0}
    dataset = dataset_of(catalog, workspace, corrections="fixes.csv", balance=balance, split=split)
    pool, fates = account(dataset, catalog)
    *losses, last = fates["losses"]
    assert [each for each in losses if "balancing" not in each[1]] == [
        ("emodb", "are left out of the catalog: silent", 1),
        ("emodb", "are dropped by `corrections`", 1),
        ("emodb", "are labelled boredom, which `labels` leaves out", 4),
        ("emodb", "have the same audio as a clip of another corpus, under another label", 1),
        ("ravdess", "have the same audio as a clip of another corpus, under another label", 1),
        ("ravdess", "have the same audio as a clip of another corpus, which stays", 1),
    ]
    assert (last[1], pool.height, fates["kept"]) == ("are not kept by balancing", 12, 9)
    assert fates["found"] - sum(count for *_, count in fates["losses"]) == 9
    assert fates["renamed"] == [("calm", "neutral", "ravdess", 3)]


@pytest.mark.parametrize("folds", [2, "each"])
def test_each_fold_says_who_is_in_each_split(folds):
    dataset = dataset_of(fake_catalog({"emodb": 20}, 1), split={"folds": folds})
    everyone = set(dataset.folds.clips["speaker"])
    for fold, splits in enumerate(members(dataset.folds)):
        for split, found in splits.items():
            rows = dataset.folds.rows(fold).filter(split=split)
            names = everyone - {*found.names} if found.all_but else {*found.names}
            assert (names, found.clips) == ({*rows["speaker"]}, rows.height)
            assert found.genders == dict(rows.unique("speaker")["gender"].value_counts().rows())
            assert len(found.names) <= 10


def test_clips_without_a_speaker_are_named_by_their_corpus():
    nameless = fake_catalog({"jl": 1}, 1).with_columns(speaker=pl.lit(None, pl.String))
    catalog = pl.concat([fake_catalog({"emodb": 3}, 1), nameless])
    (fold,) = members(dataset_of(catalog, split={"train_only": ["jl"]}, balance="none").folds)
    found = [(each.clips, each.speakers, each.unnamed) for each in fold.values()]
    assert found == [(14, 1, ["jl"]), (7, 1, []), (7, 1, [])]


def test_a_speaker_in_several_splits_counts_once(workspace):
    generate(workspace.raw / "synthetic", speakers=3, takes=1)
    split = {"by": "view", "views": ["noise"], "test": 0.3, "validation": 0.3}
    text = text_of(card(workspace, params_for(dataset={"split": split})))
    assert "Speakers train validation test all synthetic 3 3 3 3 all 3 3 3 3" in text


def test_the_corpus_is_guessed_in_every_fold():
    parts = [fake_catalog({"emodb": 4}, 1, ["anger"]), fake_catalog({"jl": 4}, 1, ["fear"])]
    folds = dataset_of(pl.concat(parts), split={"folds": 2, "validation": 0}).folds
    assert corpus_guess(folds) == (1, 1, 0.5)
