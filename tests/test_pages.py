"""The results page, its figures and DVC's plots, and both pages on a phone and on paper."""

import base64
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import matplotlib
import numpy as np
import pytest
import soundfile
from builders import run_to_results, voice, write_clip
from dvc.render.match import match_defs_renderers
from dvc.repo import Repo
from dvc_render import render_html
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from ruamel.yaml import YAML

from emodsc import EmodscError
from emodsc.core.files import read_json, write_json
from emodsc.corpora.voices import generate
from emodsc.pipeline.compare import compare
from emodsc.pipeline.init import init_workspace
from emodsc.pipeline.params import load_params
from emodsc.pipeline.workspace import Workspace
from emodsc.report import plots
from emodsc.report.card import write_card
from emodsc.report.figures import write_figures
from emodsc.report.grids import confusion_grid
from emodsc.report.ranking import rankings, read_row
from emodsc.report.rendering import Plot
from emodsc.report.results import write_report

ODD = ["<script>alert(1)</script>", "<!--<script>", "</scr{refresh_tag}ipt>", "$a^$", "гнев 怒"]
LABELS = [*ODD, *(f"a rather long label with the number {n}" for n in range(10))]
RATE = 16_000
PROBE = {"model": "probe", "features": ["spectral162"]}
FOLDS = {"split": {"folds": 2, "validation": 0}, "balance": "none"}
DOCUMENT = {
    "corpora": {"calls": {"table": "data/raw/calls/turns.csv"}},
    "datasets": {
        "main": {"corpora": ["calls"], "labels": "own", **FOLDS},
        "rated": {"corpora": ["calls"], "targets": ["arousal"], **FOLDS},
        "cross": {
            "corpora": ["synthetic", "emodb"],
            "split": {"by": "matrix", "folds": 2, "validation": 0},
        },
    },
    "experiments": {
        "probe": {"dataset": "main", **PROBE},
        "twin": {"dataset": "main", **PROBE},
        "cnn": {"dataset": "main", "model": "cnn1d", "train": {"epochs": 2}},
        "rated": {"dataset": "rated", **PROBE},
        "cross": {"dataset": "cross", **PROBE},
    },
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Four calls with a turn a second, on alternate channels. The other channel has a tone."""
    workspace = Workspace(tmp_path_factory.mktemp("pages") / "a #1 100%")
    init_workspace(workspace.root, "demo", [])
    YAML().dump(DOCUMENT, workspace.params)
    rows = ["path,start,end,channel,speaker,label,arousal"]
    for call in range(4):
        samples = np.tile(0.1 * np.sin(np.arange(15 * RATE) / 5), (2, 1)).T.copy()
        for turn, label in enumerate(LABELS):
            samples[turn * RATE :][: RATE // 2, turn % 2] = voice(20 * call + turn)
            rows.append(f"{call}.flac,{turn},{turn + 0.5},{turn % 2},s{call},{label},{turn % 4}")
        write_clip(workspace.raw / f"calls/{call}.flac", samples)
    (workspace.raw / "calls/turns.csv").write_text("\n".join(rows), encoding="utf-8")
    generate(workspace.raw / "synthetic", speakers=4, takes=1)
    for seed, name in enumerate(f"{who}a01{what}a" for who in ("03", "08", "09") for what in "WT"):
        # A browser cannot play SPHERE, whatever its name.
        kind = "NIST" if "W" in name else "WAV"
        write_clip(workspace.raw / f"emodb/#1 ?/{name}.wav", voice(100 + seed), format=kind)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EMODSC_STORE", str(workspace.root.parent / "store"))
        run_to_results(workspace, params := load_params(workspace.params))
        metrics = read_json(path := workspace.report("cnn") / "metrics.json")
        adapted = metrics["test"] | {"uar": 0.987, "protocol": "with a speaker's other clips"}
        write_json(path, metrics | {"adapted": adapted})
        write_card(workspace, params)
        write_report(workspace, params)
    return workspace


def cells(table):
    return [row.locator("td").all_inner_texts() for row in table.locator("tbody tr").all()]


def pictures(workspace):
    found = re.findall(r'svg\+xml;base64,([^"]+)', workspace.results_page.read_text("utf-8"))
    return [base64.b64decode(each).decode() for each in found]


def test_the_ranking_names_its_data_and_says_what_differs(built, page):
    page.goto(built.results_page.as_uri())
    headings = page.locator("h2").all_inner_texts()
    assert [each.partition(":")[0] for each in headings] == [
        f"Data set {name}" for name in ("main", "rated", "cross")
    ]
    assert "calls in 2 folds" in (said := page.locator("h2 + p").first.inner_text())
    assert all(label in said for label in LABELS)
    rows = {row[1]: row for row in cells(page.locator(".ranking").first)}
    assert rows["probe"][0] == rows["twin"][0] != rows["cnn"][0]
    first, *others = rows
    for name in others:
        assert rows[name][4].startswith(compare(built.root, first, name).scores[0][-1])
    plain = read_json(built.report("cnn") / "metrics.json")["test"]["uar"]
    assert [text.split()[0] for text in rows["cnn"][2:4]] == [f"{plain:.1%}", "98.7%"]
    scores = [float(row[2].partition("%")[0]) for row in rows.values()]
    assert scores == sorted(scores, reverse=True)
    assert "with a speaker's other clips" in page.inner_text("body")

    assert not (shown := page.locator(f"#{others[-1]} .heat")).is_visible()
    page.get_by_role("link", name=others[-1]).click()
    assert shown.is_visible()
    assert re.match(r"\s*Predicted\s+True\s.*Recall", shown.inner_text(), re.DOTALL)
    speakers = [float(row[1][:-1]) for row in cells(page.locator("#cross .speaker"))]
    assert speakers == sorted(speakers) != sorted(speakers, reverse=True)
    assert [page.locator(f"#{name} img").count() for name in ("probe", "cnn")] == [0, 1]
    matrix = cells(page.locator("#cross .heat").first)
    for cell in read_row(built, load_params(built.params), "cross").cells:
        text = matrix[cell.trained_on != "emodb"][cell.tested_on != "emodb"]
        assert text.startswith(f"{cell.score.mean:.1%}")
        assert text.endswith(f"{cell.clips} clips")
        assert (f"to {cell.score.high or 0:.1%}" in text) == (cell.tested_on == "synthetic")


def test_each_player_has_its_own_clip_and_the_page_holds_no_sound(built, page):
    assert "data:audio" not in built.results_page.read_text("utf-8")
    page.goto(built.results_page.as_uri())
    assert page.locator("#probe .suspects audio").count() == 10
    played = page.evaluate(
        """async () => Promise.all([...document.querySelectorAll(".sound:not(th)")].map(
            async cell => {
                const audio = cell.querySelector("audio");
                audio.muted = true;
                await audio.play();
                return [cell.parentNode.cells[0].textContent, audio.src, audio.duration];
            }))"""
    )
    kinds = set()
    for clip, address, seconds in played:
        file = Path(unquote(urlparse(address).path))
        if turn := re.fullmatch(r"(.*)@(\d+)\.0-.*#(\d)", clip):
            whole = soundfile.read(built.raw / turn[1])[0]
            expected = whole[int(turn[2]) * RATE :][: RATE // 2, int(turn[3])]
        else:
            corpus, name = clip.split("/")
            expected = soundfile.read(next(built.raw.glob(f"{corpus}/**/{name}.wav")))[0]
        np.testing.assert_allclose(soundfile.read(file)[0], expected, atol=1e-4)
        assert seconds == pytest.approx(len(expected) / RATE, abs=0.01)
        kinds.add((clip.partition("/")[0], file.is_relative_to(built.raw)))
    assert {("calls", False), ("synthetic", True)} <= kinds
    assert {("emodb", True), ("emodb", False)} <= kinds


@pytest.mark.parametrize("name", ["index.html", "data-card.html"])
def test_nothing_is_lost_on_a_phone_or_on_paper(built, page, name):
    problems = []
    page.on("console", lambda message: problems.append(message.text))
    page.goto((built.root / "reports" / name).as_uri())
    for media, width in [("print", 718), ("screen", 360), ("screen", 850), ("screen", 1280)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 700})
        if media == "screen":
            page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        lost = page.evaluate(
            """[...document.querySelectorAll("table, td:not(:empty, .sound), img")].filter(it =>
                !it.checkVisibility() || it.getBoundingClientRect().right > innerWidth
                || it.scrollWidth > it.clientWidth + 1 || it.scrollHeight > it.clientHeight + 1
                || parseFloat(getComputedStyle(it).fontSize) < 9 || it.naturalWidth === 0
            ).map(it => it.outerHTML.slice(0, 200))"""
        )
        assert lost == [], (media, width)
    assert all(label in page.locator(".heat").first.inner_text() for label in LABELS)
    assert problems == []


def test_a_rerun_gives_the_same_page_and_draws_only_what_is_new(built, tmp_path, monkeypatch):
    copy = Workspace(shutil.copytree(built.root, tmp_path / "copy"))
    params, drawn, write = load_params(copy.params), [], Plot._write
    monkeypatch.setitem(matplotlib.rcParams, "axes.facecolor", "red")
    write_report(copy, params)
    assert pictures(copy) == pictures(built)
    monkeypatch.setattr(
        Plot, "_write", lambda it, *a, **k: drawn.append(it.title) or write(it, *a, **k)
    )
    before = copy.results_page.read_bytes()
    write_report(copy, params)
    assert (drawn, copy.results_page.read_bytes()) == ([], before)
    del params.experiments["twin"]
    write_report(copy, params)
    assert drawn == ["UAR on test", "UAR against parameters"]


def test_the_page_is_written_without_the_audio(built, tmp_path):
    copy = Workspace(shutil.copytree(built.root, tmp_path / "copy"))
    shutil.rmtree(copy.raw / "emodb")
    shutil.rmtree(copy.raw / "synthetic")
    for call in copy.raw.glob("calls/*.flac"):
        soundfile.write(call, soundfile.read(call)[0][::-1], RATE)
    write_report(copy, load_params(copy.params))
    assert "<audio" not in (text := copy.results_page.read_text("utf-8"))
    assert "not on this disk" in text


def test_figures_are_the_same_each_time_and_a_bad_folder_is_named(built, tmp_path):
    params = load_params(built.params)
    ranked = rankings(read_row(built, params, name) for name in ("cnn", "probe", "rated", "cross"))
    files = write_figures(built, ranked, tmp_path / "new/figures")
    assert {file.stem for file in files} == {
        *("main-ranking", "main-sizes", "probe-confusion", "cnn-confusion", "cnn-curves"),
        *("rated-ranking", "rated-arousal", "cross-ranking", "cross-matrix", "cross-confusion"),
    }
    for file in write_figures(built, ranked[1:], tmp_path):
        assert (content := file.read_bytes()) == (files[0].parent / file.name).read_bytes()
        assert (content[:4], b"/Type3" in content, b"Date" in content) == (b"%PDF", False, False)
    with pytest.raises(EmodscError, match="Cannot write figures in .*ranking.pdf: "):
        write_figures(built, ranked[1:], tmp_path / "rated-ranking.pdf")


def test_a_script_that_matplotlib_lacks_gets_an_installed_font(tmp_path, monkeypatch, caplog):
    own, lacking = "\U0010fff0", "\U0010fff1"
    font, glyphs = FontBuilder(1000), [".notdef", "own"]
    font.setupGlyphOrder(glyphs)
    font.setupCharacterMap({ord(own): "own"})
    font.setupGlyf({name: TTGlyphPen(None).glyph() for name in glyphs})
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (500, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Madeup", "styleName": "Regular", "psName": "Madeup"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "font.ttf")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(tmp_path / "font.ttf")])
    grid = confusion_grid([(own, lacking, 1)], [own, lacking])
    Plot("", plots.heat_map, grid).write_pdf(tmp_path / "a.pdf")
    assert b"+Madeup" in (tmp_path / "a.pdf").read_bytes()
    assert f"boxes for {lacking}, which" in caplog.text


def test_dvc_plots_every_task_and_runs_no_label(built, page, tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc-site"))
    monkeypatch.chdir(built.root)
    with Repo() as repo:
        found = match_defs_renderers(repo.plots.show())
    assert [each for each in found if each.source_errors or each.definition_errors] == []
    drawn = {each.renderer.name: each.renderer for each in found if each.renderer.datapoints}
    assert {"reports/rated/test/classes.json", "reports/cross/test/groups.json"} <= {*drawn}
    assert [name for name in drawn if "curve" in name] == ["reports/cnn/train/curve.json"]
    render_html(list(drawn.values()), tmp_path / "index.html")
    page.route("https://**", lambda route: route.abort())
    page.add_init_script("specs = []; vegaEmbed = (_, spec) => specs.push(spec)")
    page.goto((tmp_path / "index.html").as_uri())
    specs = page.evaluate("specs")
    assert len(specs) == len(drawn)
    labels = {row.get("actual", "") for spec in specs for row in spec["data"]["values"]}
    assert {label.replace("\u2060", "") for label in labels} >= {*LABELS}
