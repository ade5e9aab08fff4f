"""Label schemes: from each corpus's own labels to the classes of a data set."""

import polars as pl

from emodsc.corpora.base import EMOTIONS, harmonise
from emodsc.corpora.known import family_of
from emodsc.dataset.dataset import LabelMap
from emodsc.dataset.settings import DatasetSettings
from emodsc.errors import suggest


def map_labels(clips: pl.DataFrame, settings: DatasetSettings) -> LabelMap:
    found = clips.select("corpus", "source_label", "emotion").unique().sort(pl.all()).rows()
    scheme = settings.labels
    if scheme == "emodsc":
        scheme = EMOTIONS
    elif scheme == "own":
        if len({family_of(corpus) for corpus in settings.corpora}) > 1:
            raise ValueError(
                "`labels: own` suits one corpus, since corpora name the same emotion differently. "
                "Give `emodsc`, or a mapping."
            )
        scheme = tuple(own for _, own, _ in found)
    pairs = scheme.items() if isinstance(scheme, dict) else ((each, each) for each in scheme)
    classes = {key.strip().lower(): to and to.strip() for key, to in pairs}
    known = dict.fromkeys([*(own for _, own, _ in found), *EMOTIONS])
    for key in classes:
        if key not in known:
            hint = f"Did you mean `{harmonise(key)}`?" if harmonise(key) else suggest(key, known)
            raise ValueError(f"labels: no clip is labelled `{key}`. {hint}")
    label_map: LabelMap = {}
    for corpus, own, emotion in found:
        if label := classes.get(own, classes.get(emotion)):
            label_map.setdefault(corpus, {})[own] = label
    return label_map


def labelled(catalog: pl.DataFrame, label_map: LabelMap) -> pl.DataFrame:
    """Return the usable clips that the scheme keeps, with a `label` column."""
    pairs = pl.DataFrame(
        [(corpus, *pair) for corpus, pairs in label_map.items() for pair in pairs.items()],
        schema=dict.fromkeys(["corpus", "source_label", "label"], pl.String),
        orient="row",
    )
    usable = catalog.filter(pl.col("excluded").is_null())
    return usable.join(pairs, on=["corpus", "source_label"], maintain_order="left")
