"""The built-in features by name."""

from emodsc.core.registry import Registry
from emodsc.features.base import Feature

FEATURES = Registry[Feature](
    "feature",
    (Feature,),
    {
        "spectral162": "emodsc.features.spectral162:Spectral162",
        "image": "emodsc.features.image:Image",
        "mel": "emodsc.features.mel:Mel",
        "frft_mfcc": "emodsc.features.frft_mfcc:FrftMfcc",
        "spectrogram": "emodsc.features.spectrogram:Spectrogram",
        "fbank_pitch": "emodsc.features.fbank_pitch:FbankPitch",
        "embedding": "emodsc.features.embedding:Embedding",
        "hidden_states": "emodsc.features.hidden_states:HiddenStates",
        "egemaps": "emodsc.features.opensmile:Egemaps",
        "compare": "emodsc.features.opensmile:Compare",
    },
)
