"""From the networks' outputs for some pieces to their rows, narrowed and adapted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from emodsc.core.errors import EmodscError, suggest
from emodsc.inference.ensemble import Ensemble
from emodsc.inference.pieces import Piece
from emodsc.inference.prediction import Prediction
from emodsc.models.saved import SavedModel


class Answers:
    def __init__(
        self, saved: SavedModel, ensemble: Ensemble, classes: Iterable[Any] | None, adapt: bool
    ) -> None:
        self._task, self._outputs, self._ensemble = saved.task, saved.outputs, ensemble
        self._allowed = None if classes is None else _allowed(classes, saved.classes)
        self._adapt, self.adapts = adapt, adapt and ensemble.adapts

    def check_speakers(self, speakers: object, channels: str | int = "mix") -> None:
        if speakers is not None and channels == "each":
            raise EmodscError(
                "Each channel is taken for a speaker of its own. Name no speaker, or choose the "
                "speaker's channel."
            )
        if speakers is not None and self._adapt and not self.adapts:
            raise EmodscError(
                "This model cannot adapt to a speaker: only a probe of classes can, if it learnt "
                "from four or more named speakers, and not in emodsc 0.1.0. Name no speakers, or "
                "turn adaptation off with `--no-adapt` or `adapt=False`."
            )

    def rows(self, pieces: Sequence[Piece]) -> list[Prediction]:
        """Each piece is adapted to the others of its voice, if there are any."""
        rows = [each.row for each in pieces]
        outputs = {n: each.output for n, each in enumerate(pieces) if each.output is not None}
        if not outputs:
            return rows
        voices = [pieces[place].voice if self.adapts else None for place in outputs]
        counts = Counter(voices)
        voices = [each if counts[each] > 1 else None for each in voices]
        answers = self._ensemble.answers([*outputs.values()], voices, self._allowed).tolist()
        for place, voice, values in zip(outputs, voices, answers, strict=True):
            named = enumerate(zip(self._outputs, values, strict=True))
            decoded = dict(each for n, each in named if not self._allowed or self._allowed[n])
            row = replace(rows[place], **self._task.decide(decoded), adapted=voice is not None)
            rows[place] = replace(
                row, confidence=max(decoded.values()) if row.probabilities else None
            )
        return rows


def _allowed(wanted: Iterable[Any], classes: Sequence[Any]) -> list[bool]:
    if not classes:
        raise EmodscError("This model gives scales, so it has no classes to choose from.")
    names = [str(each) for each in classes]
    chosen = set()
    for given in wanted.split(",") if isinstance(wanted, str) else map(str, wanted):
        alike = [each for each in names if each.casefold() == given.strip().casefold()]
        if given not in names and len(alike) != 1:
            raise EmodscError(f"The model has no class `{given}`. {suggest(given, names)}")
        chosen.add(given if given in names else alike[0])
    if len(chosen) < 2:
        raise EmodscError(f"Give two or more classes to choose between, of {', '.join(names)}.")
    return [each in chosen for each in names]
