# Begazo et al. 2024, under the paper's protocol: balance, augment, then shuffle the copies, so
# nearly every test clip has another copy in training.
# For unseen speakers, set a data set's `split.by` to speaker. MESD does not name its speakers.
version: 1

# Add savee, esd and emovo once you have met their owners' terms.
# The run goes on without the first two, but needs emovo, or its entries below removed.
accepted_terms: []

trim: {mode: fixed, threshold_dbfs: -50}

datasets:
  main:
    corpora: [ravdess, ravdess_song, savee, crema_d, tess, jl, asvp_esd, esd]
    balance: {by: undersample, order: before_split}
    split: {by: view, views: [noise, stretch, pitch]}
  emovo:
    corpora: [emovo]
    balance: {by: none}
    split: {by: view, views: [noise, stretch, pitch]}
  mesd:
    corpora: [mesd]
    balance: {by: none}
    split: {by: view, views: [noise, stretch, pitch]}

experiments:
  cnn1d: &paper
    dataset: main
    model: cnn1d
    train: {epochs: 100, patience: 3, stop_on: loss, monitor: accuracy}
  cnn2d: {<<: *paper, model: cnn2d}
  fused: {<<: *paper, model: fused}
  fused_emovo: {<<: *paper, model: fused, dataset: emovo}
  fused_mesd: {<<: *paper, model: fused, dataset: mesd}
