"""Writing a self-contained HTML page. Every value is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from emodsc.core.files import replacing


def write_page(path: Path, template: str, **values: Any) -> None:
    pages = Environment(
        loader=PackageLoader("emodsc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(number="{:,}".format, percent="{:.1%}".format)
    pages.filters["score"] = lambda value, task: format(value, task.score_format)
    with replacing(path) as temporary:
        temporary.write_text(pages.get_template(template).render(values), encoding="utf-8")
