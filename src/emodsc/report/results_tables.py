"""`emodsc results`: each ranking and each matrix of corpora as a table, or all of it as CSV."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from emodsc.core.text_tables import csv_table, markdown_text, one_line
from emodsc.evaluation.intervals import MIN_SPEAKERS
from emodsc.report.layout import Column, Table, as_latex, as_markdown, as_text, span, wrapped
from emodsc.report.ranking import LEVEL, Cell, Paired, Results, Row, Score
from emodsc.tasks.kinds import Kind

_PAGE_WIDTH = 86
"""About as many characters as fit a line of LaTeX's article, in the tables' small type."""
_MARKS = {"worse": "*", "unknown: train several seeds": "?"}
_MEANINGS = {
    "*": f"* Worse than the best, with p under {LEVEL}.",
    "?": f"? p is under {LEVEL}, but counts only speakers, since each side has one seed.",
}


def results_text(results: Results, form: str, terminal_width: int) -> str:
    if form == "csv":
        records = list(_records(results))
        header = list(dict.fromkeys(key for record in records for key in record))
        return csv_table(header, ([record.get(key) for key in header] for record in records))
    said = left_out_lines(results)
    if form == "markdown":
        parts = [*map(as_markdown, _tables(results, None)), *map(markdown_text, said)]
    elif form == "latex":
        tables = [as_latex(each, _PAGE_WIDTH) for each in _tables(results, _PAGE_WIDTH)]
        parts = [r"% Needs \usepackage{booktabs}", *tables, *(f"% {each}" for each in said)]
    else:
        tables = [as_text(each, terminal_width) for each in _tables(results, terminal_width)]
        parts = [*tables, *(wrapped(each, terminal_width) for each in said)]
    return "\n\n".join(parts)


def left_out_lines(results: Results) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, reason in results.left_out.items():
        names.setdefault(one_line(reason), []).append(name)
    return [f"Left out: {', '.join(each)}. {reason}" for reason, each in names.items()]


def _tables(results: Results, width: int | None) -> Iterator[Table]:
    for rows in results.rankings:
        columns = [Column("#", [str(row.rank) for row in rows]), *_described(rows), *_scored(rows)]
        yield Table(_title(rows), [each for each in columns if any(each.cells)], [*_notes(rows)])
        for row in rows:
            if row.cells:
                yield from _matrix(row, width)


def _title(rows: list[Row]) -> str:
    metrics, test = rows[0].metrics, rows[0].metrics["test"]
    data = dict.fromkeys(f"{row.dataset} ({row.metrics['corpora']})" for row in rows)
    folds = {row.folds for row in rows if not row.cells}
    facts = [f"{test['clips']:,} test clips of {test['speakers'] or 'unnamed'} speakers"]
    if "scored_classes" not in test and (outputs := len(rows[0].tally.task.names)) > 1:
        facts.append(f"{outputs} {rows[0].kind.name}")
    facts += [f"{max(folds)} folds"] if len(folds) == 1 and max(folds) > 1 else []
    return (
        f"{_measure(rows[0].kind)} on {', '.join(data)}: {metrics['protocol']}. "
        f"{', '.join(facts)}; test set {metrics['test_set']}."
    )


def _measure(kind: Kind) -> str:
    return kind.headline.upper() + " in percent" * kind.score_format.endswith("%")


def _described(rows: list[Row]) -> Iterator[Column]:
    """Beside the names, only what tells the experiments apart."""
    yield Column("Experiment", [row.experiment for row in rows], is_text=True)
    common = set.intersection(*(set(row.settings.items()) for row in rows))
    facts = {
        ("Data set", 0): [row.dataset for row in rows],
        ("Model", 1): [row.model for row in rows],
        ("Features", 1): [row.features for row in rows],
        ("Augmentation", 1): [row.augmentation or "none" for row in rows],
        ("Settings", 4): [_listed(row.settings, common) for row in rows],
    }
    for (heading, spare), cells in facts.items():
        if len(set(cells)) > 1:
            yield Column(heading, cells, is_text=True, spare=spare)


def _listed(settings: dict[str, str], without: set[tuple[str, str]]) -> str:
    return "; ".join("=".join(each) for each in settings.items() if each not in without)


def _scored(rows: list[Row]) -> Iterator[Column]:
    kind, scores, adapted = rows[0].kind, [r.score for r in rows], [r.adapted for r in rows]

    def column(heading: str, values: list[float | None], **options: Any) -> Column:
        return Column(heading, [_number(each, kind) for each in values], **options)

    firsts = tuple(place for place, row in enumerate(rows) if row.rank == 1)
    yield column(kind.headline.upper(), [each.mean for each in scores], bold=firsts)
    yield column("SD seeds", [each.over_seeds for each in scores])
    # A matrix's folds train on different corpora, which its own table shows.
    yield column("SD folds", [None if row.cells else row.score.over_folds for row in rows])
    yield column("95% low", [each.low for each in scores])
    yield column("95% high", [each.high for each in scores])
    yield column("vs best", [row.paired.change if row.paired else None for row in rows])
    yield Column("Holm p", [_p(row.paired) if row.paired else "" for row in rows])
    yield column("Adapted", [each.mean if each else None for each in adapted])
    yield column("Adapted low", [each.low if each else None for each in adapted], spare=2)
    yield column("Adapted high", [each.high if each else None for each in adapted], spare=2)
    for measure in _other_measures(rows[0]):
        heading = " ".join(map(str.capitalize, measure.split("_"))).replace("Ccc", "CCC")
        yield column(heading, [row.metrics["test"].get(measure) for row in rows], spare=3)


def _other_measures(row: Row) -> list[str]:
    measures = [*row.tally.by_seed(), "macro_f1"]
    return [each for each in measures if each in row.metrics["test"] and each != row.kind.headline]


def _number(value: float | None, kind: Kind) -> str:
    return "" if value is None else format(value, f"z{kind.score_format}").removesuffix("%")


def _p(test: Paired) -> str:
    shown = "<0.001" if test.corrected_p < 0.001 else f"{test.corrected_p:.3f}"
    return shown + _MARKS.get(test.verdict, " ")


def _notes(rows: list[Row]) -> Iterator[str]:
    best = rows[0]
    if classes := next(filter(None, (r.metrics["test"].get("scored_classes") for r in rows)), ""):
        yield f"Only these classes are scored: {classes}."
    if best.score.low is None:
        yield f"With fewer than {MIN_SPEAKERS} named speakers there is no interval and no test."
    else:
        yield "The 95% interval says how far other speakers could move the score."
    if tests := [row.paired for row in rows if row.paired]:
        yield (
            f"p is from a paired test against {best.experiment}, over speakers and seeds"
            + f", with Holm's correction for {len(tests)} tests" * (len(tests) > 1)
            + "."
        )
        marks = {_MARKS.get(each.verdict) for each in tests}
        yield from (meaning for mark, meaning in _MEANINGS.items() if mark in marks)
    for protocol in dict.fromkeys(r.metrics["adapted"]["protocol"] for r in rows if r.adapted):
        yield f"Adapted has no part in the ranking. Its protocol: {protocol}."
    for name, share in {row.dataset: row.metrics["corpora_in"] for row in rows}.items():
        if len(set(share.split(" of "))) > 1:
            yield f"Only {share} corpora of {name} are in."
    if any("synthetic" in row.metrics["corpora"].split(", ") for row in rows):
        yield "The corpus synthetic is generated, so these scores say nothing of real speech."


def _matrix(row: Row, width: int | None) -> Iterator[Table]:
    """Yield its grid, in as many parts as `width` calls for."""
    sources = sorted({cell.trained_on for cell in row.cells})
    subsets = list(dict.fromkeys(filter(None, (cell.scored_classes for cell in row.cells))))

    def shown(cell: Cell) -> str:
        mean, _, _, low, high = cell.score
        half = None if low is None or high is None else max(mean - low, high - mean)
        text = " ±".join(filter(None, (_number(each, row.kind) for each in (mean, half))))
        return text + (f" [{subsets.index(own) + 1}]" if (own := cell.scored_classes) else "")

    first = Column("Trained on", [*sources, "Clips"], is_text=True)
    parts = [[first]]
    for target in sorted({cell.tested_on for cell in row.cells}):
        own = {cell.trained_on: cell for cell in row.cells if cell.tested_on == target}
        counts = sorted({cell.clips for cell in own.values()})
        clips = " to ".join(f"{each:,}" for each in dict.fromkeys([counts[0], counts[-1]]))
        column = Column(target, [*(shown(own[s]) if s in own else "" for s in sources), clips])
        if width and len(parts[-1]) > 1 and span([*parts[-1], column]) > width:
            parts.append([first])
        parts[-1].append(column)
    title = f"{row.experiment}: {_measure(row.kind)}, by the corpus trained on and that tested on."
    notes = [*_matrix_notes(row), *(f"[{n}] Only {each}." for n, each in enumerate(subsets, 1))]
    for part in parts:
        yield Table(title, part, notes if part is parts[-1] else ["The next table continues it."])


def _matrix_notes(row: Row) -> Iterator[str]:
    if any(cell.score.low is not None for cell in row.cells):
        yield f"± is half the 95% interval, which needs {MIN_SPEAKERS} named speakers."
    for place, is_own in (("off", False), ("on", True)):
        cells = [c for c in row.cells if (c.tested_on in c.trained_on.split("+")) == is_own]
        if cells:
            mean = _number(fmean(cell.score.mean for cell in cells), row.kind)
            yield f"The mean of the cells {place} the diagonal is {mean}."


def _records(results: Results) -> Iterator[dict[str, Any]]:
    """One table, so that any program reads it. Cells and what is left out are rows of it too."""
    for row in (row for rows in results.rankings for row in rows):
        test, paired = row.metrics["test"], row.paired
        facts = {
            **{key: getattr(row, key) for key in ("experiment", "dataset", "model", "features")},
            "augmentation": row.augmentation,
            "settings": _listed(row.settings, set()),
            "measure": row.kind.headline,
        }
        record = {**facts, "rank": row.rank, **_fields(row.score)}
        record |= {key: getattr(paired, key, None) for key in ("change", "p", "corrected_p")}
        record |= {"verdict": paired.verdict if paired else None}
        record |= {key: row.metrics[key] for key in ("corpora", "protocol", "test_set")}
        record |= {"seeds": row.seeds, "folds": row.folds}
        keys = ("clips", "speakers", "scored_classes", *_other_measures(row))
        record |= {key: test.get(key) for key in keys}
        if row.adapted:
            record |= _fields(row.adapted, "adapted_")
            record |= {"adapted_protocol": row.metrics["adapted"]["protocol"]}
        yield record
        for cell in row.cells:
            own = cell._asdict()
            yield {**facts, **_fields(own.pop("score")), **own}
    yield from ({"experiment": name, "note": why} for name, why in results.left_out.items())


def _fields(score: Score, prefix: str = "") -> dict[str, object]:
    names = ("mean", "seed_deviation", "fold_deviation", "low", "high")
    return {prefix + name: value for name, value in zip(names, score, strict=True)}
