# Two small corpora for a laptop: a probe on Whisper, and the smallest of the papers' networks.
version: 1

datasets:
  main:
    corpora: [ravdess, emodb]
    labels: emodsc
    balance: {by: undersample}
    split: {by: speaker, seed: 0}

features:
  embedding: {encoder: openai/whisper-small}

experiments:
  cnn1d:
    dataset: main
    model: cnn1d
    augment: [noise, stretch, pitch]
    train: {epochs: 60, patience: 10, batch_size: 64, learning_rate: 0.001}
  probe: {dataset: main, model: probe}
