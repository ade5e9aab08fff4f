# EmoDSc: eight corpora, seven emotions, scored on unseen speakers.
version: 1

# savee and esd are downloaded only once you have met their owners' terms and list them here.
accepted_terms: []

trim:
  mode: relative        # or fixed (the paper's -50 dBFS), or none
  below_peak_db: 30

datasets:
  main:
    corpora: [ravdess, ravdess_song, savee, crema_d, tess, jl, asvp_esd, esd]
    labels: emodsc      # or own, a list, or a mapping
    balance: {by: undersample, seed: 0}
    split: {by: speaker, seed: 0, test: 0.1, validation: 0.1}

features:
  spectral162: {sample_rate: 22050}
  image: {sample_rate: 22050, size: 64}
  mel: {sample_rate: 48000, bands: 128, duration_s: 3}
  frft_mfcc: {order: 1.03}
  spectrogram: {bins: 200}
  embedding: {encoder: openai/whisper-small}

augmentations:
  noise: {max_amount: 0.04, seed: 0}
  stretch: {rate: 0.8}
  pitch: {semitones: 0.7}
  awgn: {min_snr_db: 15, max_snr_db: 30}

# The six networks that the papers propose, each with its paper's optimiser and, but for the dual
# encoder, its schedule. Then a probe on a pretrained encoder.
experiments:
  cnn1d:
    dataset: main
    model: cnn1d
    augment: [noise, stretch, pitch]
    train: {epochs: 100, patience: 10, batch_size: 64, learning_rate: 0.0001, seeds: [0]}
  cnn2d:
    dataset: main
    model: cnn2d
    augment: [noise, stretch, pitch]
    train: {epochs: 100, patience: 10, batch_size: 64, learning_rate: 0.0001, seeds: [0]}
  fused:
    dataset: main
    model: fused
    augment: [noise, stretch, pitch]
    train: {epochs: 100, patience: 10, batch_size: 64, learning_rate: 0.0001, seeds: [0]}
  cnn_transformer:
    dataset: main
    model: cnn_transformer
    augment: {awgn: 1}
    train: {epochs: 100, patience: 20, batch_size: 32, learning_rate: 0.01, seeds: [0]}
  cnn_blstm_attention:
    dataset: main
    model: cnn_blstm_attention
    augment: {awgn: 1}
    train: {epochs: 500, patience: 20, batch_size: 32, learning_rate: 0.01, seeds: [0]}
  dual_encoder:
    dataset: main
    model: dual_encoder
    train: {epochs: 40, batch_size: 32, learning_rate: 0.0003, seeds: [0]}
  probe: {dataset: main, model: probe}
