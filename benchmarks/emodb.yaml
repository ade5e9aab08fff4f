# The README's picture: quick models on EMO-DB's seven classes, leaving out each speaker in turn.
# Copy this over a workspace's params.yaml. It needs the extras `embedding` and `opensmile`.
version: 1

datasets:
  emodb:
    corpora: [emodb]
    labels: own
    balance: {by: weights}
    split: {folds: each, validation: 0}

experiments:
  probe_whisper: {dataset: emodb, model: probe, train: &seeds {seeds: [0, 1]}}
  probe_egemaps: {dataset: emodb, model: probe, features: [egemaps], train: *seeds}
  probe_spectral: {dataset: emodb, model: probe, features: [spectral162], train: *seeds}
  svm_egemaps: {dataset: emodb, model: svm, train: *seeds}
