"""The `card` stage: one page that shows what the corpora and the data sets hold."""

from typing import Any

import polars as pl

from emodsc.dataset.catalog import exclusion_kind, has_stretches, read_catalog, shown, usable
from emodsc.dataset.dataset import Dataset
from emodsc.pipeline.params import Params
from emodsc.pipeline.workspace import Workspace
from emodsc.report.composition import EXAMPLES, composition
from emodsc.report.example import example_views
from emodsc.report.page import write_page

_CLIPPED_SHARE = 0.001


def write_card(workspace: Workspace, params: Params) -> None:
    catalog = read_catalog(workspace.catalog)
    is_usable = pl.col("excluded").is_null()
    corpora = catalog.group_by("corpus", maintain_order=True).agg(
        files=pl.col("path").n_unique(),
        clips=pl.len(),
        usable=is_usable.sum(),
        speakers=pl.col("speaker").filter(is_usable).drop_nulls().n_unique(),
        level=pl.col("level_dbfs").filter(is_usable).median(),
        clipped=(is_usable & (pl.col("clipped") > _CLIPPED_SHARE)).sum(),
    )
    datasets = {name: Dataset.read(workspace.dataset(name)) for name in params.datasets}
    write_page(
        workspace.card,
        "card.html",
        corpora=[(params.corpus(row["corpus"]), row) for row in corpora.to_dicts()],
        stretches=has_stretches(catalog),
        exclusions=_by_kind(catalog, "excluded"),
        notes=_by_kind(usable(catalog), "note") if "note" in catalog else [],
        datasets=[composition(name, dataset, catalog) for name, dataset in datasets.items()],
        example=example_views(workspace, params, catalog),
    )


def _by_kind(catalog: pl.DataFrame, column: str) -> list[dict[str, Any]]:
    clips = catalog.drop_nulls(column)
    return (
        clips.with_columns(shown(clips))
        .group_by("corpus", kind=exclusion_kind(column))
        .agg(files=pl.len(), examples=pl.struct("path", remark=column).head(EXAMPLES))
        .sort("corpus", "kind")
        .to_dicts()
    )
