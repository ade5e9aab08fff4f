"""The two networks of Bautista, Lee and Shin (Electronics 11(23):3935), and their six baselines."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from emodsc.errors import EmodscError
from emodsc.models.base import Model, Shape

if TYPE_CHECKING:
    from emodsc.models.mel_network import Branch, MelNetwork

_MIN_SIDE = 128


class _MelModel(Model):
    inputs = ("mel",)
    training = {
        "optimiser": "sgd",
        "learning_rate": 0.01,
        "momentum": 0.8,
        "weight_decay": 0.001,
        "batch_size": 32,
        "epochs": 100,
        "patience": None,
    }

    frames: int = Field(563, ge=_MIN_SIDE, le=20_000)

    @property
    def fixed_frames(self) -> int:
        return self.frames

    def build(self, shapes: Sequence[Shape], classes: int) -> "MelNetwork":
        from emodsc.models.mel_network import MelNetwork

        (shape,) = shapes
        if shape[0] < _MIN_SIDE or shape[0] % 8:
            raise EmodscError(
                f"This network needs {_MIN_SIDE} bands or more, in steps of 8, not {shape[0]}."
            )
        return MelNetwork(shape, self.branches(*shape), classes)

    @abstractmethod
    def branches(self, bands: int, frames: int) -> "list[Branch]": ...


class CnnTransformer(_MelModel):
    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models import mel_branches

        return [mel_branches.cnn(bands, frames), mel_branches.transformer(bands)]


class CnnBlstmAttention(_MelModel):
    training = _MelModel.training | {"epochs": 500}

    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models import mel_branches

        return [mel_branches.cnn(bands, frames), mel_branches.blstm(bands)]


class LstmAttention(_MelModel):
    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models import mel_branches

        return [mel_branches.blstm(bands)]


class Transformer(_MelModel):
    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models import mel_branches

        return [mel_branches.transformer(bands)]


class ChunksBlstmAttention(_MelModel):
    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models import mel_branches

        return [mel_branches.chunks_blstm(bands)]


class ChunksTransformer(_MelModel):
    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models import mel_branches

        return [mel_branches.chunks_transformer(bands)]


class Vgg16(_MelModel):
    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models.vision import vgg16

        return [vgg16()]


class Resnet50(_MelModel):
    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models.vision import resnet50

        return [resnet50()]
