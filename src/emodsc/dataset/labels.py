"""Label schemes: from each corpus's own labels to the classes of a data set."""

import polars as pl

from emodsc.core.errors import suggest
from emodsc.corpora.base import EMOTIONS, harmonise
from emodsc.corpora.known import CORPORA
from emodsc.dataset.catalog import families, usable
from emodsc.dataset.dataset import LabelMap
from emodsc.dataset.settings import DatasetSettings


def map_labels(clips: pl.DataFrame, settings: DatasetSettings, notes: list[str]) -> LabelMap:
    found = clips.select("corpus", "source_label", "emotion").unique().sort(pl.all()).rows()
    scheme = settings.labels
    if scheme == "emodsc":
        scheme = EMOTIONS
    elif scheme == "own":
        if len(set(families(clips).values())) > 1:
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
        elif corpus not in CORPORA and own not in classes:
            example = clips.filter(corpus=corpus, source_label=own)["clip_id"][0]
            if settings.labels == "emodsc":
                raise ValueError(
                    f"{example} has the label `{own}`, which is none of the seven emotions. "
                    f"{suggest(own, EMOTIONS)} Mend it, rename it under `corpora.{corpus}.labels` "
                    "(to null to leave it out), or set `labels: own`."
                )
            notes.append(f"`labels` leaves out the label `{own}`, as of {example}.")
    return label_map


def labelled(catalog: pl.DataFrame, label_map: LabelMap) -> pl.DataFrame:
    """Return the usable clips that the scheme keeps, with a `label` column."""
    pairs = pl.DataFrame(
        [(corpus, *pair) for corpus, pairs in label_map.items() for pair in pairs.items()],
        schema=dict.fromkeys(["corpus", "source_label", "label"], pl.String),
        orient="row",
    )
    return usable(catalog).join(pairs, on=["corpus", "source_label"], maintain_order="left")
