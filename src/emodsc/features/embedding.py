"""Each layer's states of a frozen pretrained speech encoder, pooled over time."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field

from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats
from emodsc.core.settings import Text
from emodsc.features.base import Feature

if TYPE_CHECKING:
    from torch import nn


class Embedding(Feature):
    not_in_key: ClassVar[frozenset[str]] = frozenset({"encoder", "revision", "allow_emotion_model"})
    uses_device: ClassVar[bool] = True

    sample_rate: Literal[16_000] = 16_000
    encoder: str = Field("openai/whisper-small", min_length=1)
    """A Hugging Face id, or a folder as `save_pretrained` writes it."""
    revision: Text = "main"
    """A branch, tag or commit. `pinned` makes it a commit, or a hash of the folder's files."""
    fingerprint: str = ""
    """A hash of the weights and settings, which `pinned` fills in. Many commits may share it."""
    depth: float = Field(1, gt=0, le=1)
    """The share of the layers to run."""
    padding_keys: bool = True
    """Whether a clip attends to the padding that Whisper was trained with."""
    precision: Literal["int8", "float32"] = "int8"
    """That of Whisper's products."""
    allow_emotion_model: bool = False

    def pinned(self, locate: Callable[[str], Path]) -> Self:
        from emodsc.features.encoders.pin import pin

        folder = locate(self.encoder)
        revision, fingerprint = pin(self.encoder, self.revision, folder, self.allow_emotion_model)
        return self.model_copy(update={"revision": revision, "fingerprint": fingerprint})

    @property
    def is_coarse(self) -> bool:
        return self.precision == "int8"

    def prepare(self) -> None:
        self.network("cpu")

    def network(self, device: str) -> "nn.Module":
        from emodsc.features.encoders.source import Source
        from emodsc.features.encoders.states import load_encoder

        source, padded = Source(self.encoder, self.revision), self.padding_keys
        return load_encoder(source, self.depth, padded, self.precision == "int8", device)

    def compute(self, signal: Signal) -> Floats:
        """Return (1 + layers, 2, width): the mean and deviation, first of the layers' input."""
        return self._pooled([signal], "cpu")[0]

    def compute_batch(self, signals: Sequence[Signal], device: str) -> list[Floats]:
        return self._pooled(signals, device)

    def _pooled(self, signals: Sequence[Signal], device: str) -> list[Floats]:
        from emodsc.features.encoders.states import pooled

        return pooled(self.network(device), [signal.samples for signal in signals], device)


def as_first_encoded(feature: dict[str, Any]) -> dict[str, Any]:
    """Complete the settings of any feature in a model before version 4, or an index before 2.

    Whisper then heard each clip alone, in float32.
    """
    is_embedding = "allow_emotion_model" in feature
    return {"padding_keys": False, "precision": "float32"} | feature if is_embedding else feature
