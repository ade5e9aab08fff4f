# IEMOCAP as the field scores it: four classes with excited as happiness (5,531 turns), and each
# of the five sessions left out in turn. Put your copy at data/raw/iemocap.
# The probe chooses its settings inside the training speakers, so none are kept for validation.
version: 1

datasets:
  main:
    corpora: [iemocap]
    labels:
      {anger: anger, happiness: happiness, excited: happiness, neutral: neutral, sadness: sadness}
    balance: {by: weights}
    split:
      validation: 0
      test_speakers:
        - [Ses01F, Ses01M]
        - [Ses02F, Ses02M]
        - [Ses03F, Ses03M]
        - [Ses04F, Ses04M]
        - [Ses05F, Ses05M]

experiments:
  probe: {dataset: main, model: probe}
