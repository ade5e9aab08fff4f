# The six proposed networks on EMO-DB, in as few epochs as two CPU cores can afford.
# Copy this over a workspace's params.yaml.
version: 1

datasets:
  main:
    corpora: [emodb]
    labels: own
    balance: {by: weights}
    split: {by: speaker, test: 0.2, validation: 0.2}

features:
  mel: {duration_s: 3}
  spectrogram: {n_fft: 400, window_length: 400, bins: 100}

experiments:
  dual_encoder:
    dataset: main
    model: {model: dual_encoder, pretraining_epochs: 10}
    train: {epochs: 30, batch_size: 16, learning_rate: 0.0003, decay_every: 25}
  cnn_transformer: {dataset: main, model: cnn_transformer, train: {epochs: 15, batch_size: 16}}
  cnn_blstm_attention: {dataset: main, model: cnn_blstm_attention, train: {epochs: 15, batch_size: 16}}
  cnn1d: {dataset: main, model: cnn1d, train: &quick {epochs: 15, batch_size: 32, learning_rate: 0.001}}
  cnn2d: {dataset: main, model: cnn2d, train: *quick}
  fused: {dataset: main, model: fused, train: *quick}
