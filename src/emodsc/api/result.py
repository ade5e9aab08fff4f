"""What `cross_validate` returns, and how a notebook shows it."""

import base64
import io
import re
from collections.abc import Sequence
from typing import Any

import polars as pl
import soundfile
from jinja2 import Environment, PackageLoader, StrictUndefined

from emodsc.api.clips import Source
from emodsc.audio.clips import Audio, Clip, read_clips
from emodsc.dataset.audit import kept_apart
from emodsc.dataset.dataset import Dataset
from emodsc.evaluation.score import adapted_rows, breakdowns, score, worst_mistakes
from emodsc.evaluation.suspects import rank_suspects
from emodsc.tasks.base import Task
from emodsc.training.settings import adapted_protocol

_MISTAKES, _PLAYED_S = 5, 15


class CrossValidation:
    """Its tables are of the kind that was given, pandas or polars."""

    def __init__(
        self,
        dataset: Dataset,
        task: Task,
        answers: pl.DataFrame,
        catalog: pl.DataFrame,
        facts: dict[str, list[Any]],
        sources: Sequence[Source],
        as_pandas: bool,
        adapt: str | None,
    ) -> None:
        def table(columns: dict[str, Any]) -> Any:
            frame = pl.DataFrame(columns, strict=False)
            return frame.to_pandas() if as_pandas else frame

        def facts_of(rows: pl.DataFrame) -> dict[str, list[Any]]:
            places = rows["clip_id"].cast(pl.Int64).to_list()
            return {"row": places} | {k: [each[p] for p in places] for k, each in facts.items()}

        self._answers = answers = answers.sort("seed", "clip_id")
        self._task, self._sources, self._paths = task, sources, facts["path"]
        self.protocol, self.notes = dataset.protocol, dataset.notes
        apart = ", or the same ".join(kept_apart(dataset))
        self.audit = f"Passed: in no fold do two splits have the same {apart}."
        self.scores = score(task, answers)
        """As under `test` in metrics.json."""
        self.adapted: dict[str, Any] | None = None
        """With `adapt`, as under `adapted` there."""
        columns = task.tabulated(answers, given := facts_of(answers))
        if (adapted := adapted_rows(answers)) is not None:
            self.adapted = {
                "protocol": adapted_protocol(self.protocol, adapt),
                **score(task, adapted),
            }
            twins = task.tabulated(adapted, given)
            shared = {*given, "fold", "seed"}
            columns |= {f"adapted_{name}": twins[name] for name in twins if name not in shared}
        self.predictions = table(columns)
        """A row for each clip and seed, with a column for each class or scale."""
        if dataset.classes:
            own = {str(each).strip(): each for each in facts["label"]}
            ranked = rank_suspects(dataset.classes, answers)
            names = [own[each] for each in ranked["suggestion"]]
            doubts = {"suggestion": names, "score": ranked["score"]}
            self.suspects = table(facts_of(ranked) | doubts)
            """The tested clips, from the label most likely wrong to the least."""
        self.groups = table(pl.DataFrame(breakdowns(task, dataset, answers)).to_dict())
        left_out = catalog.drop_nulls("excluded")
        reasons = [re.sub(r" as 0*(\d+)$", r" as row \1", each) for each in left_out["excluded"]]
        self.excluded = table(facts_of(left_out) | {"reason": reasons})

    def __repr__(self) -> str:
        scores, name, form = self.scores, self._task.headline, self._task.kind.score_format
        low, high = (scores.get(f"{name}_{end}") for end in ("low", "high"))
        interval = "no interval" if low is None else f"95% interval {low:{form}} to {high:{form}}"
        return (
            f"{name.upper()} {scores[name]:{form}} ({interval}); {self.protocol}; "
            f"{scores['clips']:,} clips scored, {len(self.excluded):,} left out."
        ) + (f" {other[name]:{form}} on {other['protocol']}." if (other := self.adapted) else "")

    def _repr_html_(self) -> str:
        mistakes = [
            row | {"path": self._paths[int(row["clip_id"])], "sound": self._sound(row["clip_id"])}
            for row in worst_mistakes(self._task, self._answers, _MISTAKES).to_dicts()
        ]
        pages = Environment(
            loader=PackageLoader("emodsc.api"), autoescape=True, undefined=StrictUndefined
        )
        return pages.get_template("result.html").render(
            result=self,
            task=self._task,
            mistakes=mistakes,
            **self._task.plotted(self._answers),
        )

    def _sound(self, clip_id: str) -> str | None:
        """Return None for a file that has gone since."""
        source = self._sources[int(clip_id)]
        audio = next(read_clips([source]))[1] if isinstance(source, Clip) else source
        if not isinstance(audio, Audio):
            return None
        samples, file = audio.samples[: _PLAYED_S * audio.sample_rate], io.BytesIO()
        soundfile.write(file, samples.clip(-1, 1), audio.sample_rate, format="WAV")
        return base64.b64encode(file.getvalue()).decode()
