# The package's ready model. It learns from the two corpora whose licences allow commercial use,
# and is only scored on the other three.
version: 1

trim: {above_noise_db: 4}

datasets:
  main:
    corpora: [crema_d, emodb, ravdess, nemo, emotale]
    labels: [anger, disgust, fear, happiness, neutral, sadness]
    balance: {by: weights}
    split: {test_only: [ravdess, nemo, emotale], test: 0, validation: 0}

features:
  embedding: {encoder: openai/whisper-small, revision: 973afd24965f72e36ca33b3055d56a652f456b4d}

augmentations:
  awgn: {min_snr_db: 8, max_snr_db: 25}
  rir: {folder: synthetic}

experiments:
  general:
    dataset: main
    model: {model: probe, transfer: true}
    augment: [awgn, rir, telephone]
    adapt: speaker
    card: |
      ## What it is not for

      It learnt from adult actors who read set sentences in English and German. It names the
      emotion that such an actor would be playing, and does not know what a person feels. It has
      not been scored on spontaneous speech, children or people with speech disorders, and it gives
      every utterance one of its six classes, whether or not any fits.

      Do not use it to judge, rank or watch people, as in hiring, at work, in schools, in policing,
      credit or health care, nor to tell truth from lies. Score it on your own labelled recordings
      before you rely on it.

      ## Licence

      The weights are under the MIT licence, as is the encoder's code. They contain information
      from CREMA-D, which is made available under the Open Database License, and from EMO-DB, under
      CC BY 4.0. Keep this notice with them. The corpora that it is tested on had no part in them.
