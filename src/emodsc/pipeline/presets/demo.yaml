# The whole pipeline on generated voices, offline, in a few minutes.
# Its scores show that the plumbing works, never how good a model is.
version: 1

datasets:
  main:
    corpora: [synthetic]
    labels: emodsc
    balance: {by: undersample}
    split: {by: speaker, seed: 0, test: 0.25, validation: 0.125}

# Smaller than the papers' inputs, to save time.
features:
  image: {size: 32}
  mel: {sample_rate: 16000, hop: 160}
  spectrogram: {n_fft: 256, window_length: 256, bins: 67}

augmentations:
  rir: {folder: synthetic}

experiments:
  cnn1d:
    dataset: main
    model: cnn1d
    augment: [noise, stretch, pitch]
    train: {epochs: 10, batch_size: 32, learning_rate: 0.001}
  cnn2d:
    dataset: main
    model: cnn2d
    augment: [noise, stretch, pitch]
    train: {epochs: 10, batch_size: 16, learning_rate: 0.001}
  fused:
    dataset: main
    model: fused
    augment: [noise, stretch, pitch]
    train: {epochs: 3, batch_size: 32, learning_rate: 0.001}
  cnn_transformer:
    dataset: main
    model: {model: cnn_transformer, frames: 128}
    augment: [tanh, rir+awgn]
    train: {epochs: 6, batch_size: 16}
  cnn_blstm_attention:
    dataset: main
    model: {model: cnn_blstm_attention, frames: 128}
    augment: {specaugment: 2}
    train: {epochs: 6, batch_size: 16}
  dual_encoder:
    dataset: main
    model: {model: dual_encoder, pretraining_epochs: 3}
    train: {epochs: 8, batch_size: 16}
