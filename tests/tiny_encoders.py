"""Untrained encoders of each family, small enough to make in a test."""

import torch
import transformers


def save_encoder(folder, family="whisper", seed=0, **settings):
    if family == "whisper":
        sizes = {"d_model": 16, "encoder_layers": 3, "decoder_layers": 1, "encoder_ffn_dim": 32}
        sizes |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "init_std": 0.2}
        extractor = transformers.WhisperFeatureExtractor()
    else:
        sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
        sizes |= {"intermediate_size": 32, "conv_dim": [8] * 7}
        extractor = transformers.Wav2Vec2FeatureExtractor()
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(family, **sizes, **settings)
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return model, extractor
