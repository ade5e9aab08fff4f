"""The built-in models by name."""

from emodsc.core.registry import Registry
from emodsc.models.base import Model

MODELS = Registry[Model](
    "model",
    (Model,),
    {
        "cnn1d": "emodsc.models.combined_cnn.settings:Cnn1d",
        "cnn2d": "emodsc.models.combined_cnn.settings:Cnn2d",
        "fused": "emodsc.models.combined_cnn.settings:Fused",
        "cnn_transformer": "emodsc.models.parallel.settings:CnnTransformer",
        "cnn_blstm_attention": "emodsc.models.parallel.settings:CnnBlstmAttention",
        "lstm_attention": "emodsc.models.parallel.settings:LstmAttention",
        "transformer": "emodsc.models.parallel.settings:Transformer",
        "chunks_blstm_attention": "emodsc.models.parallel.settings:ChunksBlstmAttention",
        "chunks_transformer": "emodsc.models.parallel.settings:ChunksTransformer",
        "vgg16": "emodsc.models.parallel.settings:Vgg16",
        "resnet50": "emodsc.models.parallel.settings:Resnet50",
        "dual_encoder": "emodsc.models.dual_encoder.settings:DualEncoder",
        "probe": "emodsc.models.probe.settings:Probe",
        "svm": "emodsc.models.baselines.settings:Svm",
        "tdnn": "emodsc.models.baselines.settings:Tdnn",
    },
)
