# Fine-tuning beside the probe: one encoder, small enough for a CPU, and the folds of `emobox`.
version: 1

datasets:
  main:
    corpora: [ravdess]
    labels: own
    balance: {by: weights}
    split:
      by: speaker
      validation: 0.1
      test_speakers:
        - [1, 11, 20, 21]
        - [4, 10, 12, 14]
        - [8, 9, 19, 23]
        - [3, 5, 7, 24]
        - [2, 15, 16, 18]
        - [6, 13, 17, 22]

features:
  embedding: {encoder: openai/whisper-tiny}

experiments:
  probe: {dataset: main, model: probe}
  finetune: {dataset: main, model: finetune}
