"""Other tools' manifests as tables: EmoBox's, Lhotse's and audformat's."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from emodsc.core.errors import EmodscError
from emodsc.corpora.base import SCALES, plain
from emodsc.corpora.headings import HEADINGS, SAID
from emodsc.corpora.known import CORPORA
from emodsc.corpora.table_formats import (
    Reading,
    Records,
    is_json,
    json_records,
    read_text,
    readings,
    record_rows,
)

_EMOBOX_NAMES = {"cremad": "crema_d", "jlcorpus": "jl", "asvpesd": "asvp_esd"}
_ROUNDING_S = 0.001


def companions(table: str) -> list[str]:
    """Return the other files that a manifest is read with."""
    folder, name = os.path.split(table)
    if name.endswith(".yaml"):
        return [os.path.join(folder, name.removesuffix("yaml") + "*")]
    if "supervisions" in name and (is_json(Path(name)) or name.endswith("*")):
        return [os.path.join(folder, name.replace("supervisions", "recordings"))]
    return []


def label_readings(path: Path, columns: Mapping[str, str]) -> Iterable[Reading]:
    """Like `readings`, with a manifest's fields under the usual headings."""
    try:
        if path.suffix == ".yaml":
            return list(_audformat(path, columns))
        if not is_json(path):
            return readings(path)
        records = json_records(path)
        keys = next(iter(records.values()), {}).keys()
        if keys >= {"recording_id", "start", "duration"}:
            records = _supervisions(path, records)
        elif keys >= {"supervisions", "start"}:
            return [(str(path), None, record_rows(_cuts(records)))]
        elif keys >= {"dataset", "emo", "length"} or keys >= {"dataset", "num_frame"}:
            records = {number: _emobox(record) for number, record in records.items()}
        return [(str(path), None, record_rows(records.items()))]
    except (KeyError, TypeError, ValueError, AttributeError, YAMLError) as error:
        raise EmodscError(
            f"{path} is not a manifest that can be read ({type(error).__name__}: {error}). "
            "Write it again with the tool that made it."
        ) from None


def _emobox(record: dict[str, Any]) -> dict[str, Any]:
    """Its `channel` counts a file's channels. It names no speakers, but a corpus's files do."""
    row = {key: value for key, value in record.items() if key != "channel"}
    if corpus := CORPORA.get(_EMOBOX_NAMES.get(row["dataset"], row["dataset"])):
        clip = corpus.label(row.get("wav") or row["audio"])
        speaker = clip.speaker and clip.speaker.partition("/")[2]
        return {"speaker": speaker, "gender": clip.gender, "language": clip.language} | row
    return row


def _supervisions(path: Path, records: Records) -> Records:
    if "supervisions" not in path.name:
        raise EmodscError(
            f"{path} holds Lhotse's supervisions. Put `supervisions` in its name, and beside it "
            "the manifest that has `recordings` in that place."
        )
    beside = json_records(path.with_name(path.name.replace("supervisions", "recordings")))
    recordings = {each["id"]: each for each in beside.values()}
    return {n: _supervision(own, recordings.get(own["recording_id"])) for n, own in records.items()}


def _cuts(records: Records) -> list[tuple[int, dict[str, Any]]]:
    """A cut without supervisions is one without a label."""
    return [
        (number, _supervision(own | {"start": cut["start"] + own["start"]}, cut["recording"]))
        for number, cut in records.items()
        for own in cut["supervisions"] or [cut | {"start": 0}]
    ]


def _supervision(given: dict[str, Any], recording: dict[str, Any] | None) -> dict[str, Any]:
    row = {key: given.get(key) for key in ("speaker", "gender", "language")}
    row |= given.get("custom") or {}
    if not recording:
        return row | {"path": given["recording_id"]}
    if any(each["name"] != "Resample" for each in recording.get("transforms") or ()):
        raise ValueError(f"{recording['id']} is transformed, so it is not its file's audio")
    channels = given.get("channel", 0)
    channels = set(channels if isinstance(channels, list) else [channels])
    source = next((s for s in recording["sources"] if channels <= set(s["channels"])), None)
    if not source or 1 < len(channels) < len(source["channels"]):
        raise ValueError(f"{given['id']} is neither one channel nor all of one file")
    row["path"] = source["source"]
    if len(channels) < len(source["channels"]):
        row["channel"] = source["channels"].index(*channels)
    if given["start"] or given["duration"] < recording["duration"] - _ROUNDING_S:
        row |= {"start_s": given["start"], "duration_s": given["duration"]}
    return row


def _audformat(path: Path, chosen: Mapping[str, str]) -> Iterator[Reading]:
    """A table of files without labels gives the speakers and the like of all the others."""
    header = YAML(typ="base").load(read_text(path))
    said = {heading for name in (*SAID, "ratings") for heading in HEADINGS[name]}
    said |= {chosen[name] for name in SAID if name in chosen}
    facts: dict[str, dict[str, Any]] = defaultdict(dict)
    labelled = {}
    for name, table in header["tables"].items():
        file = path.with_name(f"{path.stem}.{name}.parquet")
        file = file if file.exists() else file.with_suffix(".csv")
        (_, headings), *cells = next(readings(file))[2]
        rows = {number: dict(zip(headings, own, strict=True)) for number, own in cells if own}
        columns = table.get("columns", {})
        split = header.get("splits", {}).get(table.get("split_id"), {}).get("type")
        meanings = {c: c if c in said else own.get("scheme_id", c) for c, own in columns.items()}
        raters = {c: own["rater_id"] for c, own in columns.items() if "rater_id" in own}
        for row in rows.values():
            row |= {"split": split} if split else {}
            _as_usual(row, {c: to for c, to in meanings.items() if to in said}, raters)
            if table["type"] == "filewise" and said.isdisjoint(meanings.values()):
                facts[row["file"]] |= row
        if not said.isdisjoint(meanings.values()):
            labelled[file] = rows
    for file, rows in labelled.items():
        yield str(file), None, record_rows((n, facts[r["file"]] | r) for n, r in rows.items())


def _as_usual(row: dict[str, Any], meanings: dict[str, str], raters: dict[str, str]) -> None:
    if "end" in row and plain(row["end"]) in ("", "nat"):
        row["end"] = "inf"
    ratings: dict[str, dict[str, Any]] = defaultdict(dict)
    for column, meaning in meanings.items():
        if column in raters:
            ratings[raters[column]][meaning if meaning in SCALES else "label"] = row.pop(column)
        elif meaning not in row:
            row[meaning] = row.pop(column)
    if ratings:
        row["ratings"] = [{"rater": rater, **own} for rater, own in ratings.items()]
