# The six proposed networks at full length on EMO-DB, under their papers' splits and on unseen
# speakers, and the CNN-Transformer on RAVDESS.
version: 1

trim: {mode: none}

datasets:
  main: &emodb
    corpora: [emodb]
    labels: own
    balance: {by: none}
    split: {by: speaker, test: 0.2, validation: 0.2}
  by_view: {<<: *emodb, split: {by: view, views: [noise, stretch, pitch]}}
  by_recording: &tenths {<<: *emodb, split: {by: recording, test: 0.1, validation: 0.1}}
  no_validation: {<<: *emodb, split: {by: recording, test: 0.2, validation: 0}}
  ravdess: {<<: *tenths, corpora: [ravdess]}

features:
  mel: {duration_s: 3}
  mel_after_pause: {feature: mel, offset_s: 0.5, duration_s: 3}

experiments:
  cnn1d_paper: &paper
    dataset: by_view
    model: cnn1d
    train: {patience: 3, stop_on: loss, monitor: accuracy}
  cnn1d_unseen: &unseen {dataset: main, model: cnn1d, augment: [noise, stretch, pitch]}
  cnn2d_paper: {<<: *paper, model: cnn2d}
  cnn2d_unseen: {<<: *unseen, model: cnn2d}
  fused_paper: {<<: *paper, model: fused}
  fused_unseen: {<<: *unseen, model: fused}

  cnn_transformer_paper: {dataset: by_recording, model: cnn_transformer}
  cnn_transformer_unseen: {dataset: main, model: cnn_transformer}
  cnn_transformer_ravdess: {dataset: ravdess, model: cnn_transformer, features: [mel_after_pause]}
  cnn_blstm_attention_paper: {dataset: by_recording, model: cnn_blstm_attention}
  cnn_blstm_attention_unseen: {dataset: main, model: cnn_blstm_attention}

  dual_encoder_paper: &dual
    dataset: no_validation
    model: dual_encoder
    train: {epochs: 100, learning_rate: 0.001, schedule: constant, decay_every: 20}
  dual_encoder_unseen: {<<: *dual, dataset: main}
  # With the network's default schedule in place of the paper's.
  dual_default_paper: {dataset: no_validation, model: dual_encoder}
  dual_default_unseen: {dataset: main, model: dual_encoder}
