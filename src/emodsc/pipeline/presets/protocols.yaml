# What sharing speakers is worth: each paper's network under its paper's split, and on unseen
# speakers. Sized for two CPU cores, so with fewer epochs, other rates and smaller spectrograms
# than the papers' presets. About two hours on one core.
version: 1

datasets:
  main: &ravdess
    corpora: [ravdess]
    labels: own
    balance: {by: none}
    split: &actors {by: speaker, test_speakers: [1, 11, 20, 21]}
  by_recording: {<<: *ravdess, split: {by: recording, test: 0.1, validation: 0.1}}
  no_validation: {<<: *ravdess, split: {<<: *actors, validation: 0}}
  by_recording_80: {<<: *ravdess, split: &eighty {by: recording, test: 0.2, validation: 0}}
  seven: {<<: *ravdess, labels: emodsc}
  seven_by_view:
    {<<: *ravdess, labels: emodsc, split: {by: view, views: [noise, stretch, pitch]}}
  emodb: {<<: *ravdess, corpora: [emodb], split: {by: speaker, test: 0.2, validation: 0}}
  emodb_by_recording: {<<: *ravdess, corpora: [emodb], split: *eighty}

features:
  image: {size: 32}
  mel: {hop: 512, window_length: 1024}
  spectrogram: {n_fft: 400, window_length: 400, bins: 100}

experiments:
  fused_paper: &fused
    dataset: seven_by_view
    model: fused
    train: {epochs: 12, learning_rate: 0.001}
  fused_unseen: {<<: *fused, dataset: seven, augment: [noise, stretch, pitch]}

  # Two copies triple an epoch, so a third of the epochs gives each run the same steps.
  transformer_paper: &transformer
    dataset: by_recording
    model: {model: cnn_transformer, frames: 256}
    train: &adam {epochs: 24, optimiser: adam, learning_rate: 0.001, weight_decay: 0}
  transformer_unseen: {<<: *transformer, dataset: main}
  transformer_tanh2: {<<: *transformer, augment: {tanh: 2}, train: {<<: *adam, epochs: 8}}
  transformer_awgn2: {<<: *transformer, augment: {awgn: 2}, train: {<<: *adam, epochs: 8}}

  dual_emodb_paper: &dual
    dataset: emodb_by_recording
    model: {model: dual_encoder, pretraining_epochs: 3}
    train: &short {epochs: 14, batch_size: 16, learning_rate: 0.0003}
  dual_emodb_unseen: {<<: *dual, dataset: emodb}
  dual_paper: {<<: *dual, dataset: by_recording_80, train: &shorter {<<: *short, epochs: 10}}
  dual_unseen: {<<: *dual, dataset: no_validation, train: *shorter}
