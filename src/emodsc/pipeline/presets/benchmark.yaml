# The probe on unseen speakers, and three models with nothing pretrained.
# `svm` and `compare` need the `opensmile` extra.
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
  emodb: {<<: *own, corpora: [emodb], split: {folds: each, validation: 0}}
  crema_d: {<<: *own, corpora: [crema_d], split: {folds: 6, validation: 0}}

experiments:
  probe_emodb: {dataset: emodb, model: probe, adapt: speaker}
  probe_crema_d: {dataset: crema_d, model: probe, adapt: speaker}
  probe_compare: {dataset: main, model: probe, features: [compare]}
  tdnn: {dataset: main, model: tdnn}
  svm: {dataset: main, model: svm}
  svm_emodb: {dataset: emodb, model: svm}
