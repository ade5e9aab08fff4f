"""Running an encoder on one clip, at the clip's own length."""

import math
import os
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn.functional import gelu, layer_norm

from emodsc.audio.types import Floats, Samples
from emodsc.core.errors import EmodscError, first_line
from emodsc.features.encoders import folders

_RATE = 16_000
_SHORTEST, _LONGEST = _RATE // 10, 30 * _RATE


class Encoder:
    def __init__(self, network: Any, extractor: Any, device: str) -> None:
        self._network, self._extractor, self._device = network.to(device), extractor, device

    @torch.inference_mode()
    # A GPU's rows are stored under the same key as a CPU's, so they must agree but for rounding.
    @torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
    def pooled(self, samples: Samples) -> Floats:
        """Return each layer's mean and deviation over time, shape (1 + layers, 2, width)."""
        samples = np.pad(samples, (0, max(_SHORTEST - len(samples), 0)))
        frames, sums = 0, torch.zeros(())
        for window in np.array_split(samples, math.ceil(len(samples) / _LONGEST)):
            states = torch.cat(list(self._states(window)))
            # A few frames have huge states, which would drown the others in any average.
            states = layer_norm(states, states.shape[2:]).cpu().double()
            frames += states.shape[1]
            sums = sums + torch.stack([states.sum(dim=1), states.square().sum(dim=1)])
        mean, square = sums / frames
        return torch.stack([mean, (square - mean**2).clamp(min=0).sqrt()], dim=1).float().numpy()

    def _prepared(self, samples: Samples) -> Any:
        made = self._extractor(samples, sampling_rate=_RATE, padding="longest", return_tensors="pt")
        return made.to(self._device)

    def _states(self, samples: Samples) -> Iterator[Tensor]:
        values = self._prepared(samples).input_values
        yield from self._network(values, output_hidden_states=True).hidden_states


class WhisperEncoder(Encoder):
    def _states(self, samples: Samples) -> Iterator[Tensor]:
        # The encoder's own `forward` takes nothing but 30 s, which is mostly padding.
        network, mel = self._network, self._prepared(samples).input_features
        states = gelu(network.conv2(gelu(network.conv1(mel)))).mT.contiguous()
        yield states
        states = states + network.embed_positions.weight[: states.shape[1]]
        for layer in network.layers:
            yield (states := layer(states, None))


@lru_cache(maxsize=2)
def load_encoder(name: str, revision: str, depth: float, device: str) -> Encoder:
    model, extractor = _read(name, revision)
    layers = model.encoder.layers
    model.encoder.layers = layers[: max(round(depth * len(layers)), 1)]
    if model.config.model_type == "whisper":
        return WhisperEncoder(model.encoder, extractor, device)
    return Encoder(model, extractor, device)


def _read(name: str, revision: str) -> tuple[Any, Any]:
    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    # Or it would ask the Hub to convert an old repository's weights, in the user's name.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "true")
    source = folders.find(name, revision) if revision.startswith(folders.PREFIX) else name
    options = {"revision": revision, "trust_remote_code": False}
    try:
        model, report = library.AutoModel.from_pretrained(
            source, dtype=torch.float32, output_loading_info=True, **options
        )
        extractor = library.AutoFeatureExtractor.from_pretrained(source, **options)
    except Exception as error:
        # A download, or a damaged file, can fail in any way.
        raise EmodscError(f"embedding: {name} cannot be loaded ({first_line(error)}).") from None
    # transformers fills a missing weight with random numbers.
    unused = ("decoder.", "masked_spec_embed")
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(unused)):
        raise EmodscError(f"embedding: {name} lacks {len(missing)} weights (first: {missing[0]}).")
    return model.eval(), extractor
