"""Running an encoder on clips, and pooling its states over time."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, pad
from torch.nn.utils.rnn import pad_sequence

from emodsc.audio.types import Floats, Samples
from emodsc.core.files import read_json
from emodsc.features.encoders.source import Source
from emodsc.features.encoders.wav2vec2 import Wav2Vec2
from emodsc.features.encoders.whisper import RATE, Whisper
from emodsc.features.encoders.whisper_files import read_whisper, stored_whisper

SHORTEST, LONGEST = RATE // 10, 30 * RATE
_loading = threading.Lock()


@contextmanager
def encoding(device: str) -> Iterator[None]:
    """A GPU's rows are stored under a CPU's key, so the two must agree but for rounding."""
    exact = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
    with torch.inference_mode(), nullcontext() if device == "cpu" else exact:
        yield


def pooled(network: nn.Module, clips: Sequence[Samples], device: str) -> list[Floats]:
    """Return each layer's mean and deviation over time, each of shape (1 + layers, 2, width)."""
    cuts = (windows(torch.tensor(clip)) for clip in clips)
    parts = [samples.split(sizes.tolist()) for samples, sizes in cuts]
    every = [window for each in parts for window in each]
    with encoding(device):
        # On a CPU one clip's states stay in its cache, which gains as much as a batch would.
        batches = [[each] for each in every] if device == "cpu" else [every]
        sums = torch.cat([window_sums(network, batch, device) for batch in batches]).cpu()
    return [moments(each.sum(dim=0)).numpy() for each in sums.split(list(map(len, parts)))]


def windows(samples: Tensor) -> tuple[Tensor, Tensor]:
    """Return the clip, lengthened if it is too short, and the even sizes of its windows."""
    samples = pad(samples, (0, torch.sym_max(SHORTEST - samples.shape[0], 0)))
    count = (samples.shape[0] + LONGEST - 1) // LONGEST
    return samples, (samples.shape[0] + count - 1 - torch.arange(count)) // count


def window_sums(network: nn.Module, batch: Sequence[Tensor], device: str) -> Tensor:
    """Return (windows, 1 + layers, 3, width): the frames, their sum, and that of their squares."""
    if not isinstance(network, Whisper):
        return torch.cat([_sums(network(window), [None]) for window in batch])
    mels, own = zip(*(network.mel(window.to(device)) for window in batch), strict=True)
    lengths = torch.tensor([mel.shape[1] for mel in mels], device=device)
    return _sums(network(pad_sequence([mel.T for mel in mels], batch_first=True).mT, lengths), own)


def _sums(layers: Iterable[Tensor], own: Sequence[int | None]) -> Tensor:
    def of(frames: Tensor) -> Tensor:
        # A few frames have huge states, which would drown the others in any average.
        frames = layer_norm(frames, frames.shape[1:])
        variance, mean = frames.sub(centre := frames.mean(0)).square_().mean(0), centre.double()
        return frames.shape[0] * torch.stack([torch.ones_like(mean), mean, variance + mean**2])

    by_layer = ([of(each[:n]) for each, n in zip(states, own, strict=True)] for states in layers)
    return torch.stack(list(map(torch.stack, by_layer)), dim=1)


def moments(sums: Tensor) -> Tensor:
    frames, total, squares = sums.unbind(dim=1)
    mean = total / frames
    return torch.stack([mean, (squares / frames - mean**2).clamp(min=0).sqrt()], dim=1).float()


def load_encoder(source: Source, depth: float, padded: bool, int8: bool, device: str) -> nn.Module:
    """Threads share one copy. `padded` and `int8` concern Whisper alone."""
    with _loading:
        return loaded(source, depth, padded, int8, device)


@lru_cache(maxsize=2)
def loaded(source: Source, depth: float, padded: bool, int8: bool, device: str) -> nn.Module:
    if source.is_local:
        # It must still hold these weights.
        source.folder()
    if network := stored_whisper(source, depth, padded, int8):
        return network.to(device)
    if read_json(source.folder() / "config.json")["model_type"] == "whisper":
        return read_whisper(source, depth, padded, int8).to(device)
    return Wav2Vec2(source, depth).to(device)
