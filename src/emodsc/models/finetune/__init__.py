"""Fine-tuning: the upper layers of Whisper, on the stored states of its lower ones."""
