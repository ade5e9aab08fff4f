"""An entry under `datasets` in params.yaml."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from emodsc.core.settings import Name, Settings, Several, Text
from emodsc.dataset.votes import Votes

ORIGINAL = "original"
"""The name of the view that is the clip itself."""
MAX_FOLDS = 1000
UNSEEN_CORPORA = "unseen corpora"
ACROSS_CORPORA = f"{UNSEEN_CORPORA}, each clip once, by a model trained on one other corpus"


class Balance(Settings):
    by: Literal["undersample", "weights", "none", "list"] = "undersample"
    order: Literal["after_split", "before_split"] = "after_split"
    seed: int = 0
    clips: str | None = None
    """For `by: list`, a table of the clips to keep."""

    @model_validator(mode="after")
    def _check(self) -> "Balance":
        if (self.by == "list") != (self.clips is not None):
            raise ValueError("`by: list` and `clips`, the path of its table, go together.")
        return self


class Split(Settings):
    by: Literal["speaker", "corpus", "matrix", "recording", "view"] = "speaker"
    recordings: Literal["apart", "shared"] = "apart"
    """Whether the clips of one recording may lie in several splits."""
    seed: int = 0
    test: float = Field(0.1, ge=0, lt=1)
    validation: float = Field(0.1, ge=0, lt=1)
    folds: int | Literal["each"] | None = None
    test_speakers: tuple[Several[Text], ...] = ()
    """One list for each fold."""
    validation_speakers: tuple[Several[Text], ...] = ()
    train_only: Several[Name] = ()
    test_only: Several[Name] = ()
    given: Several[Name] = ()
    """Corpora that bring their own split, in a `split` column or field."""
    views: Several[Annotated[str, Field(pattern=r"^[\w+-]+$")]] = ()
    """Augmentations for every experiment on this data set."""

    @field_validator("test_speakers", "validation_speakers", mode="before")
    @classmethod
    def _as_folds(cls, given: Any) -> Any:
        if isinstance(given, list | tuple) and all(isinstance(f, list | tuple) for f in given):
            return given
        return [] if given is None else [given]

    @field_validator("folds", mode="before")
    @classmethod
    def _check_folds(cls, given: Any) -> Any:
        if given not in (None, "each") and not (type(given) is int and 2 <= given <= MAX_FOLDS):
            raise ValueError(f"give 2 to {MAX_FOLDS}, or `each` for one fold a speaker.")
        return given

    @model_validator(mode="after")
    def _check(self) -> "Split":
        listed, validated = self.test_speakers, self.validation_speakers
        by_corpora = self.by in ("corpus", "matrix")
        chooses_test = any([self.test, self.folds, listed, self.fixed_tests, by_corpora])
        faults = {
            "`test` and `validation` leave nothing to train on.": self.test + self.validation >= 1,
            "nothing is left to test on. Raise `test`.": not chooses_test,
            "`by: view` needs `views`, a list of augmentations.": self.by == "view"
            and not self.views,
            "listed speakers need `by: speaker`.": self.by != "speaker" and (listed or validated),
            "`by: corpus` makes one fold a corpus. Remove `folds`.": (
                self.by == "corpus" and self.folds
            ),
            "`folds: each` needs `by: speaker` or `by: matrix`.": (
                self.by not in ("speaker", "matrix") and self.folds == "each"
            ),
            "give `folds` or `test_speakers`, not both.": self.folds and listed,
            "`validation_speakers` needs `test_speakers`, with as many folds.": (
                validated and len(validated) != len(listed)
            ),
        }
        if fault := next((message for message, found in faults.items() if found), None):
            raise ValueError(fault)
        return self

    @property
    def fixed_tests(self) -> bool:
        return bool(self.test_only or self.given)

    @property
    def shares_recordings(self) -> bool:
        return self.recordings == "shared" or self.by == "view"

    @property
    def protocol(self) -> str:
        """What a score under this split means."""
        if self.shares_recordings and self.by == "recording":
            return "by clip (speakers and recordings shared with training)"
        shared = self.shares_recordings and self.by != "view"
        return {
            "speaker": "unseen speakers",
            "corpus": UNSEEN_CORPORA,
            "matrix": ACROSS_CORPORA,
            "recording": "by recording (speakers shared with training)",
            "view": "by view (speakers and recordings shared with training)",
        }[self.by] + " (recordings shared with training)" * shared


class DatasetSettings(Settings):
    corpora: Several[Name] = Field(min_length=1)
    labels: Literal["emodsc", "own"] | tuple[str, ...] | dict[str, str | None] = "emodsc"
    targets: Several[Literal["arousal", "valence", "dominance"]] = ()
    """Scales to predict in place of classes."""
    votes: Votes | None = None
    corrections: str | None = None
    """A table of clips and their right classes."""
    balance: Balance = Balance()
    split: Split = Split()

    @field_validator("balance", "split", "votes", mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        return {"by": given} if isinstance(given, str) else given

    @field_validator("labels", mode="before")
    @classmethod
    def _check_labels(cls, given: Any) -> Any:
        if isinstance(given, list | tuple) and all(type(each) in (str, int) for each in given):
            return [str(each) for each in given]
        if isinstance(given, dict) and not any(isinstance(v, list | dict) for v in given.values()):
            return {str(key): None if to is None else str(to) for key, to in given.items()}
        if given not in ("emodsc", "own"):
            raise ValueError(
                "give `emodsc`, `own`, a list of labels to keep, or a mapping of label to class."
            )
        return given

    @model_validator(mode="after")
    def _check(self) -> "DatasetSettings":
        if self.targets and not isinstance(self.labels, str):
            raise ValueError("`targets` takes the place of classes. Remove it, or `labels`.")
        if self.targets and (self.votes or self.corrections):
            raise ValueError("`votes` and `corrections` are for classes, not for `targets`.")
        for name in (*self.split.train_only, *self.split.test_only, *self.split.given):
            if name not in self.corpora:
                raise ValueError(f"`split` names `{name}`, which is not in `corpora`.")
        return self
