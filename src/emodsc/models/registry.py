"""The built-in models by name."""

from collections.abc import Mapping
from typing import Any

from emodsc.core.registry import Registry, imported
from emodsc.models.base import Model
from emodsc.models.baselines.settings import Scikit


class _Models(Registry[Model]):
    """A scikit-learn classifier is named by its import path too, beside its own settings."""

    def create(self, given: Mapping[str, Any]) -> Model:
        settings = dict(given)
        name = str(settings.pop(self.key, None))
        if not ({":", "."} & set(name) and hasattr(imported(name), "get_params")):
            return super().create(given)
        own = {"refit": settings.pop("refit")} if "refit" in settings else {}
        return Scikit(estimator=name, settings=settings, **own)

    def name(self, component: Model) -> str:
        return component.estimator if isinstance(component, Scikit) else super().name(component)

    def describe(self, component: Model) -> dict[str, Any]:
        if not isinstance(component, Scikit):
            return super().describe(component)
        return {self.key: component.estimator, **component.settings, "refit": component.refit}


MODELS = _Models(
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
        "finetune": "emodsc.models.finetune.settings:Finetune",
        "svm": "emodsc.models.baselines.settings:Svm",
        "tdnn": "emodsc.models.baselines.settings:Tdnn",
    },
)
