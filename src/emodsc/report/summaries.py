"""Short Markdown tables of a workspace's results, for Prefect's artifacts."""

import polars as pl

from emodsc.core.files import read_json
from emodsc.core.text_tables import markdown_table, markdown_text
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import SPLITS
from emodsc.pipeline.workspace import Workspace
from emodsc.report.grids import count_grid
from emodsc.store.shard import shards_in


def count_table(workspace: Workspace, name: str) -> str:
    dataset = Dataset.read(workspace.dataset(name))
    rows = dataset.folds.rows(0).with_row_index().with_columns(pl.col("label").fill_null("all"))
    grid = count_grid(rows, "label", "split", SPLITS, "index")
    counts = [(label, *(cell.text for cell in cells[:-1])) for label, cells in grid.rows[:-1]]
    table = markdown_table(["class", *SPLITS], counts)
    return f"{markdown_text(name)}: {dataset.summary()}.\n\n{table}"


def shard_table(workspace: Workspace) -> str:
    rows = [
        (folder.name, len(shards), round(sum(each.stat().st_size for each in shards) / 1e6))
        for folder in sorted(workspace.features.glob("*/"))
        if (shards := shards_in(folder, depth=1))
    ]
    return markdown_table(["feature", "shards", "MB"], rows)


def metric_table(workspace: Workspace, name: str) -> str:
    metrics = read_json(workspace.report(name) / "metrics.json")
    rows = [(k, v, metrics.get("validation", {}).get(k)) for k, v in metrics["test"].items()]
    heading = markdown_text(f"{name} on {metrics['corpora']}; {metrics['protocol']}.")
    return f"{heading}\n\n{markdown_table(['score', 'test', 'validation'], rows)}"
