# The recipe of `general` on more corpora, with seven emotions. Each corpus is left out in turn, and
# the model that predicts then learns from all. Most of their licences allow only research.
# Add any others that you have, such as subesco, cafe or your own.
version: 1

trim: {above_noise_db: 4}

datasets:
  main:
    corpora: [crema_d, emodb, emotale, nemo, ravdess, tess]
    balance: {by: weights}
    split: {by: corpus, validation: 0}

features:
  embedding: {encoder: openai/whisper-small}

augmentations:
  awgn: {min_snr_db: 8, max_snr_db: 25}
  rir: {folder: synthetic}

experiments:
  research:
    dataset: main
    model: probe
    augment: [awgn, rir, telephone]
    adapt: speaker
    final: true
