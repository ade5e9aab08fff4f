"""wav2vec2, WavLM and HuBERT, as transformers runs them."""

import os
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from emodsc.core.errors import EmodscError, first_line, require_extra
from emodsc.features.encoders.source import Source, layers_at


class Wav2Vec2(nn.Module):
    def __init__(self, source: Source, depth: float) -> None:
        super().__init__()
        self._network, self._extractor = _read(source)
        layers = self._network.encoder.layers
        self._network.encoder.layers = layers[: layers_at(depth, len(layers))]

    def forward(self, samples: Tensor) -> Iterator[Tensor]:
        """Yield the layers' input, then each one's states, all (1, frames, width)."""
        values = self._levelled(samples)[None].to(self._network.device)
        yield from self._network(values, output_hidden_states=True).hidden_states

    def _levelled(self, samples: Tensor) -> Any:
        if not torch.compiler.is_compiling():
            made = self._extractor(samples.numpy(), sampling_rate=16_000, return_tensors="pt")
            return made.input_values[0]
        # An export cannot trace the extractor, which works in numpy.
        levelled = (samples - samples.mean()) / (samples.var(correction=0) + 1e-7).sqrt()
        return levelled if self._extractor.do_normalize else samples


def _read(source: Source) -> tuple[Any, Any]:
    require_extra("embedding", "transformers")
    import transformers

    # Here, for the progress bar.
    source.weight_files()
    library: Any = transformers
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    # Or it would ask the Hub to convert an old repository's weights, in the user's name.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "true")
    place = source.folder() if source.is_local else source.name
    options = {"revision": source.revision, "trust_remote_code": False}
    try:
        model, report = library.AutoModel.from_pretrained(
            place, dtype=torch.float32, output_loading_info=True, **options
        )
        extractor = library.AutoFeatureExtractor.from_pretrained(place, **options)
    except Exception as error:
        # A download, or a damaged file, can fail in any way.
        raise EmodscError(
            f"embedding: {source.name} cannot be loaded ({first_line(error)})."
        ) from None
    # transformers fills a missing weight with random numbers.
    source.require_none([key for key in report["missing_keys"] if key != "masked_spec_embed"])
    return model.eval(), extractor
