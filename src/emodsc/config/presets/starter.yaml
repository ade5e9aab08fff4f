# Two small corpora and the smallest network, for a laptop.
version: 1

datasets:
  main:
    corpora: [ravdess, emodb]
    labels: emodsc
    balance: {by: undersample}
    split: {by: speaker, seed: 0}

experiments:
  cnn1d:
    dataset: main
    model: cnn1d
    augment: [noise, stretch, pitch]
    train: {epochs: 60, patience: 10, batch_size: 64, learning_rate: 0.001}
