"""One page that plays each recording, over a timeline of its predictions."""

import base64
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any

from emodsc.audio.decode import Location, UnusableAudio
from emodsc.audio.mp3 import as_mp3
from emodsc.inference.prediction import Prediction, by_voice, summarise
from emodsc.report.answers import shown_path, voice_name
from emodsc.report.page import write_page

# Paul Tol's colours, which the colour-blind can tell apart.
_USUAL = {
    "anger": "#cc3311", "happiness": "#ddaa33", "sadness": "#0077bb", "neutral": "#999999",
    "fear": "#aa4499", "disgust": "#117733", "surprise": "#33bbee",
}  # fmt: skip
_OTHERS = ("#44aa99", "#ee7733", "#332288", "#ee3377", "#999933", "#882255")


def write_timeline(
    path: Path, model: str, files: Mapping[Location, Sequence[Prediction]], outputs: Sequence[Any]
) -> None:
    spare = cycle([*_OTHERS, *(own for name, own in _USUAL.items() if name not in outputs)])
    rated = [row.scales for rows in files.values() for row in rows if row.scales]
    ranges = {n: (min(e[n] for e in rated), max(e[n] for e in rated)) for n in outputs if rated}
    write_page(
        path,
        "timeline.html",
        model=shown_path(Path(model).name or model),
        recordings=[_recording(*each) for each in files.items()],
        colours={name: _USUAL.get(name) or next(spare) for name in outputs},
        ranges=ranges,
        voice_name=voice_name,
        clock=lambda seconds: f"{int(round(seconds, 1) // 60)}:{round(seconds, 1) % 60:04.1f}",
    )


def _recording(location: Location, rows: Sequence[Prediction]) -> dict[str, Any]:
    sound, seconds = b"", 0.0
    # Its row gives the reason.
    with suppress(UnusableAudio):
        sound, seconds = as_mp3(location)
    return {
        "name": shown_path(str(location)),
        "sound": base64.b64encode(sound).decode(),
        "seconds": seconds,
        "rows": rows,
        "voices": list(zip(summarise(rows), by_voice(rows).values(), strict=True)),
    }
