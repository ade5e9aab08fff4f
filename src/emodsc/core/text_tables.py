"""Tables as Markdown, CSV and LaTeX. In each, a user's text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence

Rows = Iterable[Sequence[object]]
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    **{char: "\\" + char for char in "&%$#_{}"},
}


def one_line(text: str) -> str:
    """A terminal would obey a control character, and LaTeX stop at one."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def markdown_text(text: str) -> str:
    # An underscore between two letters or digits is no emphasis.
    special = r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)"
    return re.sub(special, r"\\\g<0>", one_line(text))


def markdown_table(header: Sequence[str], rows: Rows) -> str:
    grid = _texts([header, *rows], markdown_text)
    widths = [max(3, *map(len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in grid)


def latex_text(text: str) -> str:
    return one_line(text).translate(str.maketrans(_LATEX))


def latex_table(header: Sequence[str], rows: Rows) -> str:
    grid = _texts([header, *rows], latex_text)
    first, *others = (" & ".join(row) + r" \\" for row in grid)
    start = rf"\begin{{tabular}}{{{'l' * len(header)}}}"
    return "\n".join([start, r"\hline", first, r"\hline", *others, r"\hline", r"\end{tabular}"])


def csv_table(header: Sequence[str], rows: Rows) -> str:
    def inert(text: str) -> str:
        """A spreadsheet would run such a cell as a formula."""
        return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text

    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(_texts([header, *rows], inert, ".6g"))
    return file.getvalue().removesuffix("\n")


def _texts(rows: Rows, escape: Callable[[str], str], form: str = ".3f") -> list[list[str]]:
    def text(cell: object) -> str:
        if isinstance(cell, str):
            return escape(cell)
        return "" if cell is None else format(cell, form if isinstance(cell, float) else "")

    return [list(map(text, row)) for row in rows]


TABLES = {"markdown": markdown_table, "csv": csv_table, "latex": latex_table}
