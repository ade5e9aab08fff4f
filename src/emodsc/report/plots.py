"""What each plot draws. They take plain values, so that a drawing can be found by its hash."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from emodsc.report.grids import Grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FIRST, _SECOND, _FAINT = "#2b6fb0", "#d97a14", "#dddddd"
_WIDTH_INCHES, _LINE_INCHES, _LETTER_INCHES = 4.6, 0.16, 0.08
_LINE_LETTERS = 26


class Measure(NamedTuple):
    name: str
    form: str


class Mark(NamedTuple):
    """An experiment in a ranking. A score is its mean and the ends of its interval, if any."""

    name: str
    rank: int
    parameters: int
    score: tuple[float, float | None, float | None]
    adapted: tuple[float, float | None, float | None] | None


def ranking(figure: "Figure", marks: Sequence[Mark], measure: Measure, chance: float) -> None:
    names = [_wrapped(mark.name) for mark in marks]
    adapts = any(mark.adapted for mark in marks)
    pitch = 0.1 + _LINE_INCHES * max(_lines(names), 1 + adapts)
    figure.set_size_inches(_WIDTH_INCHES, 0.8 + pitch * len(marks))
    axes, handles = figure.subplots(), {}
    for place, mark in enumerate(marks):
        shift = 0.2 * bool(mark.adapted)
        for label, score, y, colour, marker in (
            ("plain", mark.score, place - shift, _FIRST, "o"),
            ("adapted", mark.adapted, place + shift, _SECOND, "D"),
        ):
            if score:
                mean, low, high = score
                if low is not None and high is not None:
                    axes.plot([low, high], [y, y], color=colour, linewidth=2, alpha=0.6)
                (handles[label],) = axes.plot(mean, y, marker, color=colour, markersize=5)
    handles["chance"] = axes.axvline(chance, color="grey", linestyle=":")
    shown = handles if adapts else {"chance": handles["chance"]}
    figure.legend(shown.values(), shown, loc="outside upper right", ncols=3, borderpad=0)
    axes.set_yticks(range(len(marks)), names)
    axes.set_ylim(len(marks) - 0.5, -0.5)
    axes.set_xlim(min(axes.get_xlim()[0], 0), 1.03)
    intervals = any(mark.score[1] is not None for mark in marks)
    _score_axis(axes.xaxis, measure, ", with its 95% interval" * intervals)


def sizes(figure: "Figure", marks: Sequence[Mark], measure: Measure) -> None:
    from matplotlib.ticker import EngFormatter

    figure.set_size_inches(_WIDTH_INCHES, 2.3)
    axes = figure.subplots()
    counts, scores = [max(m.parameters, 1) for m in marks], [m.score[0] for m in marks]
    axes.semilogx(counts, scores, "o", color=_FIRST, markersize=12)
    for mark, x, y in zip(marks, counts, scores, strict=True):
        axes.text(x, y, str(mark.rank), color="white", ha="center", va="center_baseline")
    powers = np.log10(counts)
    axes.set_xlim(10 ** (np.floor(powers.min()) - 0.2), 10 ** (np.floor(powers.max()) + 1.2))
    axes.margins(y=0.15)
    axes.minorticks_off()
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("Parameters of each rank")
    _score_axis(axes.yaxis, measure)


def curves(figure: "Figure", epochs: Sequence[dict[str, Any]], measure: Measure) -> None:
    def line(axes: "Axes", key: str, colour: str) -> None:
        points = [(each["epoch"], each[key]) for each in epochs if each.get(key) is not None]
        axes.plot(*zip(*points, strict=True), color=colour, label=key.partition("_")[0])

    validated = any(each.get("validation_loss") is not None for each in epochs)
    figure.set_size_inches(_WIDTH_INCHES, 2 + 1.2 * validated)
    losses, *scores = panels = figure.subplots(1 + validated, sharex=True, squeeze=False)[:, 0]
    line(losses, "train_loss", _SECOND)
    for axes in scores:
        line(losses, "validation_loss", _FIRST)
        line(axes, f"validation_{measure.name}", _FIRST)
        _score_axis(axes.yaxis, measure)
    losses.set_ylabel("Loss")
    losses.legend()
    panels[-1].set_xlabel("Epoch")
    panels[-1].locator_params("x", integer=True)


def scatter(figure: "Figure", points: list[list[float]], name: str) -> None:
    figure.set_size_inches(3, 3)
    axes, values = figure.subplots(), np.array(points)
    axes.plot(*2 * [[values.min(), values.max()]], color=_FAINT)
    axes.plot(*values.T, "o", color=_FIRST, alpha=0.35, markersize=4, markeredgewidth=0)
    axes.set(xlabel=f"Rated {name}", ylabel=f"Predicted {name}", aspect="equal")


def durations(figure: "Figure", counts: dict[str, list[int]], longest: float) -> None:
    figure.set_size_inches(_WIDTH_INCHES, 2.3)
    axes = figure.subplots()
    for (label, each), colour in zip(counts.items(), (_FIRST, _SECOND), strict=True):
        edges = np.linspace(0, longest, len(each) + 1)
        axes.stairs(each, edges, fill=True, color=colour, alpha=0.6, label=label)
    axes.set(xlabel="Seconds; the last bar has all longer clips", ylabel="Clips")
    axes.locator_params("y", integer=True)
    figure.legend(loc="outside upper right", ncols=2, borderpad=0, columnspacing=1)


def heat_map(figure: "Figure", grid: Grid) -> None:
    """The file grows to hold the labels, so that the cells keep their size."""
    names, columns = [_wrapped(name) for name, _ in grid.rows], list(map(_wrapped, grid.columns))
    texts = [[f"{c.text}\n{c.note}".strip() for c in cells] for _, cells in grid.rows]
    flat = [text for row in texts for text in row]
    letters = max(len(line) for text in flat for line in text.split("\n"))
    width = max(_LETTER_INCHES * (letters + 1), 1.6 * _LINE_INCHES * _lines(columns))
    height = 0.14 + _LINE_INCHES * _lines([*names, *flat])
    figure.set_layout_engine("none")
    figure.set_size_inches(width * len(columns), height * len(names))
    axes = figure.add_axes((0, 0, 1, 1), xlabel=grid.across, ylabel=grid.down, frame_on=False)
    shades = [[cell.shade or np.nan for cell in cells] for _, cells in grid.rows]
    # Black stays legible on the darkest.
    axes.pcolormesh(shades, cmap="Blues", vmin=-0.1, vmax=1.7, edgecolor="white")
    for y, row in enumerate(texts):
        for x, text in enumerate(row):
            axes.text(x + 0.5, y + 0.5, text, ha="center", va="center")
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    fits = all(_LETTER_INCHES * len(each) < width for each in columns)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, **({} if fits else slanted))
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.tick_params(length=0)
    axes.invert_yaxis()


def _score_axis(axis: Any, measure: Measure, remark: str = "") -> None:
    from matplotlib.ticker import PercentFormatter

    if measure.form.endswith("%"):
        axis.set_major_formatter(PercentFormatter(1))
    axis.set_label_text(measure.name.upper() + remark)
    axis.grid(color=_FAINT)


def _wrapped(name: str) -> str:
    """The tab lets a line end after an underscore."""
    spaced = " ".join(name.split()).replace("_", "_\t")
    lines = textwrap.fill(spaced, _LINE_LETTERS, expand_tabs=False, replace_whitespace=False)
    return lines.replace("\t", "")


def _lines(texts: Sequence[str]) -> int:
    return 1 + max(text.count("\n") for text in texts)
