# Bautista, Lee and Shin 2022, under the paper's protocol: RAVDESS split 8:1:1 by recording, so
# every test speaker is in training too. For unseen speakers, set datasets.main.split.by to speaker.
version: 1

trim: {mode: none}

datasets:
  main:
    corpora: [ravdess]
    labels: own
    balance: {by: none}
    split: {by: recording, test: 0.1, validation: 0.1}

features:
  mel: {offset_s: 0.5, duration_s: 3}

augmentations:
  specaugment: {frequency_masks: 1, time_masks: 0}

experiments:
  cnn_transformer: &transformer {dataset: main, model: cnn_transformer}
  cnn_transformer_awgn1: {<<: *transformer, augment: {awgn: 1}}
  cnn_transformer_rir1: {<<: *transformer, augment: {rir: 1}}
  cnn_transformer_specaugment1: {<<: *transformer, augment: {specaugment: 1}}
  cnn_transformer_tanh1: {<<: *transformer, augment: {tanh: 1}}
  cnn_transformer_awgn2: {<<: *transformer, augment: {awgn: 2}}
  cnn_transformer_rir2: {<<: *transformer, augment: {rir: 2}}
  cnn_transformer_specaugment2: {<<: *transformer, augment: {specaugment: 2}}
  cnn_transformer_tanh2: {<<: *transformer, augment: {tanh: 2}}

  cnn_blstm_attention: &blstm {dataset: main, model: cnn_blstm_attention}
  cnn_blstm_attention_awgn1: {<<: *blstm, augment: {awgn: 1}}
  cnn_blstm_attention_rir1: {<<: *blstm, augment: {rir: 1}}
  cnn_blstm_attention_specaugment1: {<<: *blstm, augment: {specaugment: 1}}
  cnn_blstm_attention_tanh1: {<<: *blstm, augment: {tanh: 1}}
  cnn_blstm_attention_awgn2: {<<: *blstm, augment: {awgn: 2}}
  cnn_blstm_attention_rir2: {<<: *blstm, augment: {rir: 2}}
  cnn_blstm_attention_specaugment2: {<<: *blstm, augment: {specaugment: 2}}
  cnn_blstm_attention_tanh2: {<<: *blstm, augment: {tanh: 2}}

  vgg16: &vgg {dataset: main, model: vgg16}
  vgg16_awgn1: {<<: *vgg, augment: {awgn: 1}}
  vgg16_rir1: {<<: *vgg, augment: {rir: 1}}
  vgg16_specaugment1: {<<: *vgg, augment: {specaugment: 1}}
  vgg16_tanh1: {<<: *vgg, augment: {tanh: 1}}
  vgg16_awgn2: {<<: *vgg, augment: {awgn: 2}}
  vgg16_rir2: {<<: *vgg, augment: {rir: 2}}
  vgg16_specaugment2: {<<: *vgg, augment: {specaugment: 2}}
  vgg16_tanh2: {<<: *vgg, augment: {tanh: 2}}

  resnet50: {dataset: main, model: resnet50}
  lstm_attention: {dataset: main, model: lstm_attention}
  transformer: {dataset: main, model: transformer}
  chunks_blstm_attention: {dataset: main, model: chunks_blstm_attention}
  chunks_transformer: {dataset: main, model: chunks_transformer}
