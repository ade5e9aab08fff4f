# RAVDESS speech, its eight classes, and the six folds of EmoBox (Ma et al. 2024, arXiv:2406.07162).
# The probe chooses its settings inside the training speakers, so none are kept for validation.
version: 1

datasets:
  main:
    corpora: [ravdess]
    labels: own
    balance: {by: weights}
    split:
      by: speaker
      validation: 0
      test_speakers:
        - [1, 11, 20, 21]
        - [4, 10, 12, 14]
        - [8, 9, 19, 23]
        - [3, 5, 7, 24]
        - [2, 15, 16, 18]
        - [6, 13, 17, 22]

features:
  embedding: {encoder: openai/whisper-small}

experiments:
  probe: {dataset: main, model: probe, adapt: speaker}
