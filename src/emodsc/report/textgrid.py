"""One recording's predictions as Praat's TextGrid, which a corpus's `annotations` can read."""

from collections.abc import Sequence
from pathlib import Path

from praatio.textgrid import IntervalTier, Textgrid

from emodsc.core.files import replacing
from emodsc.inference.prediction import Prediction, by_voice
from emodsc.report.answers import voice_name

_Interval = tuple[float, float, str]


def write_textgrid(path: Path, rows: Sequence[Prediction], seconds: float) -> None:
    """Each channel or speaker has a tier for its emotions, or one for each scale."""
    end = max([seconds, *(row.end or 0 for row in rows if not row.error)])
    grid = Textgrid(0, end)
    for (_, channel, speaker), own in by_voice(rows).items():
        said: dict[str, list[_Interval]] = {}
        for row in (each for each in own if not each.error):
            texts = {name: f"{value:.3f}" for name, value in (row.scales or {}).items()}
            for kind, text in (texts or {"emotion": str(row.emotion)}).items():
                said.setdefault(kind, []).append((row.start or 0, row.end or 0, text))
        for kind, intervals in said.items():
            for number, apart in enumerate(_apart(intervals), 1):
                voice = f"{voice_name(channel, speaker)} {f'({number})' * (number > 1)}".strip()
                grid.addTier(IntervalTier(f"{voice} - {kind}" if voice else kind, apart, 0, end))
    if not grid.tiers:
        # Praat opens no file without a tier.
        grid.addTier(IntervalTier("emotion", [], 0, end))
    with replacing(path) as temporary:
        grid.save(str(temporary), "long_textgrid", includeBlankSpaces=True)


def _apart(intervals: Sequence[_Interval]) -> list[list[_Interval]]:
    """A tier's intervals cannot overlap, and given turns may."""
    tiers: list[list[_Interval]] = []
    for interval in intervals:
        if free := next((each for each in tiers if each[-1][1] <= interval[0]), None):
            free.append(interval)
        else:
            tiers.append([interval])
    return tiers
