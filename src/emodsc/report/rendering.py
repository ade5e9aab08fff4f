"""A plot as SVG for a page, or as a PDF. The same values always give the same bytes."""

import base64
import io
import json
import logging
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from emodsc.core.code_digest import code_digest
from emodsc.core.files import replacing
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest

log = logging.getLogger(__name__)

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    # A label such as `$a$` is no formula.
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    # An interval ends where it ends.
    "lines.solid_capstyle": "butt",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "emodsc",
    # Publishers refuse the default, Type 3.
    "pdf.fonttype": 42,
}


class Plot:
    def __init__(self, title: str, draw: Callable[..., None], *values: Any) -> None:
        self.title, self._draw, self._values = title, draw, values

    def data_uri(self) -> str:
        """The store keeps the drawing, since DVC deletes a page before its stage runs."""
        key = digest(code_digest(Plot, self._draw), self._values)
        if not (path := store_folder() / "plots" / f"{key}.svg").exists():
            self._write(path, {}, metadata={"Date": None, "Creator": None})
        return "data:image/svg+xml;base64," + base64.b64encode(path.read_bytes()).decode()

    def write_pdf(self, path: Path) -> None:
        letters = {
            each for each in json.dumps(self._values, ensure_ascii=False) if not each.isascii()
        }
        fonts, lacking = _fonts_for(frozenset(letters))
        if lacking:
            log.warning(
                "%s has boxes for %s, which no font on this machine has. Install one, such as "
                "Noto, and write it again.",
                *(path, " ".join(sorted(lacking))),
            )
        self._write(
            path, {"font.family": fonts}, metadata={"CreationDate": None}, bbox_inches="tight"
        )

    def _write(self, path: Path, style: dict[Any, Any], **options: Any) -> None:
        import matplotlib
        from matplotlib.figure import Figure

        content = io.BytesIO()
        with matplotlib.rc_context(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|.* does not support .* natively")
            # The user's own matplotlibrc must not change a stage's output.
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(_STYLE | style)
            self._draw(figure := Figure(layout="constrained"), *self._values)
            figure.savefig(content, format=path.suffix[1:], **options)
        with replacing(path) as temporary:
            temporary.write_bytes(content.getvalue())


@cache
def _fonts_for(letters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """Return matplotlib's own font and those that fill its gaps, and the letters still lacking."""
    from matplotlib import font_manager as fonts

    own = fonts.findfont("DejaVu Sans")
    # Its list of fonts is as old as its first import, so one that was just installed is not in it.
    files = sorted(fonts.findSystemFonts(), key=lambda file: ("Regular" not in file, file))
    names = []
    for file in [own, *files]:
        try:
            font = fonts.get_font(file)
        except RuntimeError:
            continue
        found = {each for each in letters if font.get_char_index(ord(each))}
        if file == own or (found and font.scalable):
            fonts.fontManager.addfont(file)
            names.append(font.family_name)
            if not (letters := letters - found):
                break
    return names, letters
