"""Each layer's states of a frozen pretrained speech encoder, pooled over time."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field

from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats
from emodsc.core.errors import require_extra
from emodsc.core.settings import Text
from emodsc.features.base import Feature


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
    depth: float = Field(2 / 3, gt=0, le=1)
    """The share of the layers to run. The last ones hold words more than the voice."""
    allow_emotion_model: bool = False

    def pinned(self, locate: Callable[[str], Path]) -> Self:
        from emodsc.features.encoders.pin import pin

        folder = locate(self.encoder)
        revision, fingerprint = pin(self.encoder, self.revision, folder, self.allow_emotion_model)
        return self.model_copy(update={"revision": revision, "fingerprint": fingerprint})

    def compute(self, signal: Signal) -> Floats:
        """Return (1 + layers, 2, width): the mean and deviation, first of the layers' input."""
        return self._pooled(signal, "cpu")

    def compute_batch(self, signals: Sequence[Signal], device: str) -> list[Floats]:
        """Clip by clip, since padding would change the states."""
        return [self._pooled(signal, device) for signal in signals]

    def _pooled(self, signal: Signal, device: str) -> Floats:
        require_extra("embedding", "transformers")
        from emodsc.features.encoders.states import load_encoder

        return load_encoder(self.encoder, self.revision, self.depth, device).pooled(signal.samples)
