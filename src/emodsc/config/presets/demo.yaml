# The whole pipeline on generated voices, offline, in a few minutes.
# Its scores show that the plumbing works, never how good a model is.
version: 1

datasets:
  main:
    corpora: [synthetic]
    labels: emodsc
    balance: {by: undersample}
    split: {by: speaker, seed: 0, test: 0.25, validation: 0.125}

features:
  image: {size: 32}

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
    train: {epochs: 5, batch_size: 16, learning_rate: 0.0005}
  fused:
    dataset: main
    model: fused
    augment: [noise, stretch, pitch]
    train: {epochs: 4, batch_size: 16, learning_rate: 0.0005}
