"""The states of Whisper's lower layers, frame by frame, from which `finetune` trains the rest."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError
from emodsc.core.files import read_json
from emodsc.features.embedding import Embedding

TAIL = 8
"""The frames of padding that follow a clip's own. The upper layers attend to them too."""


class HiddenStates(Embedding):
    series = True

    depth: float = Field(0.5, gt=0, lt=1)
    """The share of the layers that stay frozen."""
    padding_keys: Literal[True] = True

    def pinned(self, locate: Callable[[str], Path]) -> Self:
        from emodsc.features.encoders.source import Source, layers_at

        pinned = super().pinned(locate)
        config = read_json(Source(pinned.encoder, pinned.revision).folder() / "config.json")
        if (family := config["model_type"]) != "whisper":
            raise EmodscError(
                f"hidden_states: {self.encoder} is of the type `{family}`, and only Whisper can be "
                "fine-tuned. Set `features.hidden_states.encoder` to one, such as "
                "openai/whisper-small."
            )
        if layers_at(self.depth, layers := config.get("encoder_layers", 0)) == layers:
            raise EmodscError(
                f"hidden_states: a depth of {self.depth} freezes all {layers} layers of "
                f"{self.encoder}. Lower `features.hidden_states.depth`."
            )
        return pinned

    def compute(self, signal: Signal) -> Floats:
        """Return (width, frames). A clip of over 30 s is heard in windows, each of equal frames."""
        return self.compute_batch([signal], "cpu")[0]

    def compute_batch(self, signals: Sequence[Signal], device: str) -> list[Floats]:
        import torch

        from emodsc.features.encoders.states import encoding, windows
        from emodsc.features.encoders.whisper import Whisper

        network, rows = self.network(device), []
        assert isinstance(network, Whisper)
        with encoding(device):
            for signal in signals:
                (samples, sizes), parts = windows(torch.tensor(signal.samples)), []
                for window in samples.to(device).split(sizes.tolist()):
                    mel, own = network.mel(window)
                    *_, states = network(mel[None], torch.tensor([mel.shape[1]], device=device))
                    parts.append(states[0, : own + TAIL])
                frames = min(map(len, parts))
                rows.append(torch.cat([each[:frames] for each in parts]).cpu().numpy().T)
        return rows
