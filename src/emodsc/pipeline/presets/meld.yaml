# MELD under its own split, which has the same speakers in training and test.
# Put your copy at data/raw/meld.
version: 1

datasets:
  main:
    corpora: [meld]
    balance: {by: weights}
    split: {by: recording, given: [meld]}

experiments:
  probe: {dataset: main, model: probe}
