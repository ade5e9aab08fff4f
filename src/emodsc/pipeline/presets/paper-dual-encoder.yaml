# Pulatov et al. 2023, under the paper's protocol: one 80/20 split by recording, so every test
# speaker is in training too. There is no validation set, and the last epoch counts.
# For unseen speakers, set a data set's `split.by` to speaker.
version: 1

trim: {mode: none}

datasets:
  main:
    corpora: [ravdess]
    labels: own
    balance: {by: none}
    split: {by: recording, test: 0.2, validation: 0}
  emodb:
    corpora: [emodb]
    labels: own
    balance: {by: none}
    split: {by: recording, test: 0.2, validation: 0}

experiments:
  dual_encoder: &paper
    dataset: main
    model: dual_encoder
    train: {epochs: 100, learning_rate: 0.001, schedule: constant, decay_every: 20}
  dual_encoder_emodb: {<<: *paper, dataset: emodb}
