"""The built-in transforms by name."""

from emodsc.augment.base import Transform
from emodsc.augment.specaugment import SpecAugment
from emodsc.core.registry import Registry

TRANSFORMS = Registry[Transform | SpecAugment](
    "transform",
    (Transform, SpecAugment),
    {
        "noise": "emodsc.augment.noise:Noise",
        "stretch": "emodsc.augment.stretch:Stretch",
        "pitch": "emodsc.augment.pitch:Pitch",
        "awgn": "emodsc.augment.awgn:Awgn",
        "rir": "emodsc.augment.rir:Rir",
        "tanh": "emodsc.augment.tanh:Tanh",
        "telephone": "emodsc.augment.telephone:Telephone",
        "background": "emodsc.augment.background:Background",
        "specaugment": "emodsc.augment.specaugment:SpecAugment",
    },
)
