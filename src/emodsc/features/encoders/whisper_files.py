"""Reading Whisper's weights, and keeping them in the store as they are run."""

import json
import logging
import re
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from emodsc.core.errors import EmodscError, first_line
from emodsc.core.files import file_digest, read_json, replacing
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest
from emodsc.features.encoders import reference
from emodsc.features.encoders.int8 import Int8Linear
from emodsc.features.encoders.source import Source, layers_at
from emodsc.features.encoders.whisper import Sizes, Whisper

log = logging.getLogger(__name__)

_SIZES = ("num_mel_bins", "d_model", "encoder_attention_heads", "encoder_ffn_dim", "encoder_layers")
_ENCODER = re.compile(r"(?:model\.)?encoder\.(.+)")
_THEIRS = {
    "positions": "embed_positions.weight",
    ".attention_norm.": ".self_attn_layer_norm.",
    ".feed_norm.": ".final_layer_norm.",
    ".out.": ".self_attn.out_proj.",
    ".up.": ".fc1.",
    ".down.": ".fc2.",
}


def stored_whisper(source: Source, depth: float, padded: bool, int8: bool) -> Whisper | None:
    """Return what `read_whisper` has kept, which needs neither the Hub nor the first weights."""
    with (
        suppress(OSError, SafetensorError),
        safe_open(_place(source, depth, padded, int8), "pt") as f,
    ):
        with torch.device("meta"):
            sizes = Sizes(*json.loads(f.metadata()["sizes"]))
            network = Whisper(sizes, reference.KEPT * padded, Int8Linear if int8 else nn.Linear)
        network.load_state_dict({key: f.get_tensor(key) for key in f.offset_keys()}, assign=True)
        return network.requires_grad_(False)
    return None


def read_whisper(source: Source, depth: float, padded: bool, int8: bool) -> Whisper:
    network = _plain(source, depth)
    if not (padded or int8):
        return network
    log.info("Preparing %s, once", source.name)
    threads = torch.get_num_threads()
    # So that sums keep one order, and the weights come out the same in any process.
    torch.set_num_threads(1)
    try:
        reference.prepare(network, padded=padded, int8=int8)
    finally:
        torch.set_num_threads(threads)
    network.is_padded = padded
    # A service may have no store to write in. It then prepares the encoder at each start.
    with suppress(OSError), replacing(_place(source, depth, padded, int8)) as temporary:
        weights = {key: each.contiguous() for key, each in network.state_dict().items()}
        save_file(weights, temporary, {"sizes": json.dumps(network.sizes)})
    return network


def _place(source: Source, depth: float, padded: bool, int8: bool) -> Path:
    # The bytes of the code are quicker to hash than its logic, and a needless miss costs seconds.
    here = Path(__file__).parent
    code = map(file_digest, [*sorted(here.glob("*.py")), here.parents[1] / "audio/generated.py"])
    key = digest(source.revision, depth, padded, int8, [*code])
    return store_folder() / "encoders/prepared" / f"{key}.safetensors"


def _plain(source: Source, depth: float) -> Whisper:
    files, config = source.weight_files(), read_json(source.folder() / "config.json")
    try:
        sizes = Sizes(*(config[key] for key in _SIZES))
        with torch.device("meta"):
            network = Whisper(sizes._replace(layers=layers_at(depth, sizes.layers)))
        found = {name: each for file in files for name, each in _encoder_weights(file).items()}
        missing: list[str] = []
        weights = {k: _ours(k, like, found, missing) for k, like in network.state_dict().items()}
        if not missing:
            network.load_state_dict(weights, assign=True)
    except Exception as error:
        # A damaged file can fail in any way.
        raise EmodscError(
            f"embedding: {source.name} cannot be loaded ({first_line(error)})."
        ) from None
    source.require_none(missing)
    return network.requires_grad_(False)


def _encoder_weights(file: Path) -> dict[str, Tensor]:
    if file.suffix == ".bin":
        weights = torch.load(file, "cpu", weights_only=True)
        return {match[1]: weights[key] for key in weights if (match := _ENCODER.fullmatch(key))}
    with safe_open(file, "pt") as opened:
        matches = filter(None, map(_ENCODER.fullmatch, opened.keys()))
        return {match[1]: opened.get_tensor(match[0]) for match in matches}


def _ours(key: str, like: Tensor, found: dict[str, Tensor], missing: list[str]) -> Tensor:
    """Return the weight that we call `key`, or add what it lacks to `missing`."""
    if not like.numel():
        return torch.empty(like.shape)
    for ours, theirs in _THEIRS.items():
        key = key.replace(ours, theirs)
    names = (
        [key.replace(".qkv.", f".self_attn.{p}_proj.") for p in "qkv"] if ".qkv." in key else [key]
    )
    if key.endswith(".qkv.bias"):
        # Whisper's keys have no bias.
        found[names[1]] = torch.zeros(len(like) // 3)
    if absent := [name for name in names if name not in found]:
        missing += absent
        return like
    return torch.cat([found[name].float() for name in names])
