"""`emodsc suspects`: an experiment's likely wrong labels, as a table to correct and feed back."""

from pathlib import Path

import polars as pl

from emodsc.core.errors import EmodscError
from emodsc.core.files import replacing
from emodsc.core.parquet import read_frame
from emodsc.core.text_tables import csv_table
from emodsc.dataset.catalog import read_catalog
from emodsc.dataset.corrections import DROP
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.labels import labelled
from emodsc.evaluation.suspects import rank_suspects
from emodsc.pipeline.evaluation import VERSION
from emodsc.pipeline.params import Params
from emodsc.pipeline.workspace import Workspace

_UNRANKED = "no held-out prediction"


def write_suspects(workspace: Workspace, params: Params, name: str, target: Path) -> str:
    """Write a row for each clip of the experiment's data set, and return what to tell the user."""
    source = params.experiment(name).dataset
    if target.exists():
        raise EmodscError(f"{target} exists, and may hold corrections. Choose another name.")
    dataset, catalog = Dataset.read(workspace.dataset(source)), read_catalog(workspace.catalog)
    if not dataset.classes:
        raise EmodscError(f"{name} predicts scales. Choose an experiment with classes.")
    predictions, facts = read_frame(workspace.report(name) / "predictions.parquet", VERSION)
    ranked = rank_suspects(facts["classes"], predictions)
    clips = labelled(catalog, dataset).select("clip_id", "label")
    if ranked.join(clips, ["clip_id", "label"], "anti").height:
        raise EmodscError(f"The labels have changed since {name} was scored. Run `dvc repro`.")
    # Earlier corrections come along, so that the new table can take the old one's place.
    earlier = pl.DataFrame(
        [(clip, label or DROP) for clip, label in dataset.corrections.items()],
        schema=dict.fromkeys(["clip_id", "correction"], pl.String),
        orient="row",
    )
    rows = (
        clips.join(earlier, "clip_id", "full", coalesce=True)
        .join(ranked.drop("label"), "clip_id", "left")
        .join(catalog["clip_id", "path", "start", "end", "channel"], "clip_id")
        .sort(-pl.col("score"), "clip_id", nulls_last=True)
        .select(
            "path",
            # In full, since six digits would move a clip that is hours into its recording.
            pl.col("start", "end").cast(pl.String),
            *("channel", "label", "suggestion", pl.col("score").round(4), "correction"),
            pl.when(pl.col("score").is_null()).then(pl.lit(_UNRANKED)).alias("note"),
            "clip_id",
        )
    )
    with replacing(target) as temporary:
        # Without the mark, Excel takes UTF-8 for the system's code page.
        temporary.write_text(csv_table(rows.columns, rows.rows()) + "\n", encoding="utf-8-sig")
    lines = [f"Wrote {target}, with {ranked.height:,} clips from most to least doubtful."]
    if unranked := rows.height - ranked.height:
        cure = f" `datasets.{source}.split.folds` tests every speaker." * (len(dataset.folds) == 1)
        lines.append(
            f"{unranked:,} more have {_UNRANKED}, since they were neither tested nor validated "
            f"on. They come last.{cure}"
        )
    lines.append(
        f"Listen, put a class or `{DROP}` under `correction`, and set "
        f"`datasets.{source}.corrections: {target}`."
    )
    return "\n".join(lines)
