# For those who can wait: the probe on Whisper's largest encoder, which takes seven times as long
# as the default. RAVDESS has the folds of `emobox`.
version: 1

datasets:
  main: &own
    corpora: [ravdess]
    labels: own
    balance: {by: weights}
    split:
      validation: 0
      test_speakers: [[1, 11, 20, 21], [4, 10, 12, 14], [8, 9, 19, 23], [3, 5, 7, 24],
                      [2, 15, 16, 18], [6, 13, 17, 22]]
  crema_d: {<<: *own, corpora: [crema_d], split: {folds: 6, validation: 0}}

features:
  embedding: {encoder: openai/whisper-large-v3-turbo}

experiments:
  probe: {dataset: main, model: probe, adapt: speaker}
  probe_crema_d: {dataset: crema_d, model: probe, adapt: speaker}
