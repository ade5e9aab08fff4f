"""A table with a title and notes, laid out for a terminal, Markdown or LaTeX."""

import re
import textwrap
from dataclasses import dataclass, replace
from itertools import zip_longest

from emodsc.core.text_tables import latex_text, markdown_table, markdown_text, one_line

_GAP = 2


@dataclass(frozen=True)
class Column:
    heading: str
    """A space may become a line break."""
    cells: list[str]
    is_text: bool = False
    spare: int = 0
    """Where there is no room for all, those with the highest go first. With 0 it stays."""
    bold: tuple[int, ...] = ()
    """The rows to stress in print."""

    @property
    def lines(self) -> list[str]:
        """The heading's two, then the cells."""
        return [*self.heading.rpartition(" ")[::2], *self.cells]

    @property
    def width(self) -> int:
        return max(map(len, self.lines))


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    notes: list[str]

    def within(self, width: int) -> "Table":
        """Leave out spare columns, until the others fit."""
        kept = list(self.columns)
        while span(kept) > width and (last := max(reversed(kept), key=lambda c: c.spare)).spare:
            kept.remove(last)
        return replace(self, columns=kept)


def span(columns: list[Column]) -> int:
    return sum(each.width + _GAP for each in columns) - _GAP


def as_text(table: Table, width: int) -> str:
    """What is still too wide without the spare columns goes on in the next line."""
    columns = table.within(width).columns
    widths, gap = [each.width for each in columns], " " * (_GAP if span(columns) <= width else 1)
    while sum(widths) + len(gap) * (len(widths) - 1) > width:
        widths[widths.index(max(widths))] -= 1
    rows = [list(row) for row in zip(*(each.lines for each in columns), strict=True)]
    rows.insert(2, ["-" * each for each in widths])
    lines = [
        gap.join(
            (part.ljust if column.is_text else part.rjust)(room)
            for part, column, room in zip(parts, columns, widths, strict=True)
        ).rstrip()
        for row in rows
        for parts in zip_longest(*map(_folded, row, widths), fillvalue="")
    ]
    notes = [wrapped(each, width) for each in table.notes]
    return "\n".join([wrapped(table.title, width), "", *lines, "", *notes])


def _folded(cell: str, room: int) -> list[str]:
    return [cell[start : start + room] for start in range(0, len(cell), room)]


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(one_line(text), width, subsequent_indent="  ", break_on_hyphens=False)


def as_markdown(table: Table) -> str:
    rows = zip(*(each.cells for each in table.columns), strict=True)
    grid = markdown_table([each.heading for each in table.columns], rows)
    return "\n\n".join([markdown_text(table.title), grid, *map(markdown_text, table.notes)])


def as_latex(table: Table, width: int) -> str:
    """It needs the package booktabs, and no other."""
    columns = table.within(width).columns
    top, bottom, *body = (
        " & ".join(row) + r" \\" for row in zip(*map(_latex_lines, columns), strict=True)
    )
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{latex_text(table.title)}}}",
            r"\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{tabular}}{{{''.join('l' if each.is_text else 'r' for each in columns)}}}",
            r"\toprule",
            *[top] * any(each.lines[0] for each in columns),
            *(bottom, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"),
            rf"\par\smallskip\parbox{{\linewidth}}{{{latex_text(' '.join(table.notes))}}}",
            r"\end{table}",
        ]
    )


def _latex_lines(column: Column) -> list[str]:
    texts = list(map(latex_text, column.lines))
    if not column.is_text:
        texts[2:] = [re.sub(r"(?<!\d)-(?=\d)", "$-$", each) for each in texts[2:]]
    return [rf"\textbf{{{t}}}" if n - 2 in column.bold else t for n, t in enumerate(texts)]
