"""The EmoDSc recipe written plainly with librosa: the baseline for speed and for values."""

import librosa
import numpy as np

SAMPLE_RATE = 22_050


def spectral162(samples, sample_rate=SAMPLE_RATE):
    families = [
        librosa.feature.zero_crossing_rate(samples),
        librosa.feature.chroma_stft(S=np.abs(librosa.stft(samples)), sr=sample_rate),
        librosa.feature.mfcc(y=samples, sr=sample_rate),
        librosa.feature.rms(y=samples),
        librosa.feature.melspectrogram(y=samples, sr=sample_rate),
    ]
    return np.concatenate([family.mean(axis=1) for family in families])


def image(samples):
    decibels = librosa.amplitude_to_db(np.abs(librosa.stft(samples)), ref=np.max)[:929]
    scaled = (decibels - decibels.min()) / np.ptp(decibels)
    return (_area_weights(929) @ scaled @ _area_weights(scaled.shape[1]).T)[::-1]


def _area_weights(old, new=64):
    edges = np.linspace(0, old, new + 1)
    covered = np.clip(edges[:, None] - np.arange(old), 0, 1)
    return (np.diff(covered, axis=0) * new / old).astype(np.float32)


def stretch(samples):
    return librosa.effects.time_stretch(samples, rate=0.8)


def pitch(samples):
    return librosa.effects.pitch_shift(samples, sr=SAMPLE_RATE, n_steps=0.7)
