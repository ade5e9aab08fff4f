"""The two networks of Bautista, Lee and Shin (Electronics 11(23):3935), and their six baselines."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, model_validator

from emodsc.core.errors import EmodscError
from emodsc.models.base import Model, Shape

if TYPE_CHECKING:
    from emodsc.models.parallel.network import Branch, MelNetwork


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
        "precision": "fastest",
    }

    smallest: ClassVar[tuple[int, int]] = (128, 128)
    """The fewest bands and frames that its pooling leaves something of."""

    frames: int = Field(563, le=20_000)

    @model_validator(mode="after")
    def _check_frames(self) -> "_MelModel":
        if self.frames < self.smallest[1]:
            raise ValueError(f"this network needs {self.smallest[1]} `frames` or more.")
        return self

    @property
    def fixed_frames(self) -> int:
        return self.frames

    def build(self, shapes: Sequence[Shape], classes: int) -> "MelNetwork":
        from emodsc.models.parallel.network import MelNetwork

        shape, fewest = shapes[0], self.smallest[0]
        if shape[0] < fewest or shape[0] % 8:
            raise EmodscError(
                f"This network needs {fewest} bands or more, in steps of 8, not {shape[0]}."
            )
        return MelNetwork(shape, self.branches(*shape), classes)

    @abstractmethod
    def branches(self, bands: int, frames: int) -> "list[Branch]": ...


class CnnTransformer(_MelModel):
    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models.parallel import network

        return [network.cnn(bands, frames), network.transformer(bands)]


class CnnBlstmAttention(_MelModel):
    training = _MelModel.training | {"epochs": 500}

    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models.parallel import network

        return [network.cnn(bands, frames), network.blstm(bands)]


class LstmAttention(_MelModel):
    smallest = (8, 4)

    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models.parallel import network

        return [network.blstm(bands)]


class Transformer(_MelModel):
    smallest = (8, 4)

    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models.parallel import network

        return [network.transformer(bands)]


class ChunksBlstmAttention(_MelModel):
    smallest = (32, 128)

    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models.parallel import network

        return [network.chunks_blstm(bands)]


class ChunksTransformer(_MelModel):
    smallest = (32, 128)

    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models.parallel import network

        return [network.chunks_transformer(bands)]


class Vgg16(_MelModel):
    smallest = (32, 32)

    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models.parallel.vision import vgg16

        return [vgg16()]


class Resnet50(_MelModel):
    smallest = (64, 64)

    def branches(self, bands: int, frames: int) -> "list[Branch]":
        from emodsc.models.parallel.vision import resnet50

        return [resnet50()]
