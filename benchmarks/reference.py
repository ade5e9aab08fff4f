"""The papers' recipes written plainly with librosa: the baseline for speed and for values."""

from functools import cache

import librosa
import numpy as np
import scipy.fft
import scipy.ndimage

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


def noise(samples):
    amount = 0.04 * np.random.uniform() * samples.max()
    return (samples + amount * np.random.normal(size=len(samples))).astype(np.float32)


def stretch(samples):
    return librosa.effects.time_stretch(samples, rate=0.8)


def pitch(samples):
    return librosa.effects.pitch_shift(samples, sr=SAMPLE_RATE, n_steps=0.7)


def mel(samples, sample_rate=48_000, **changes):
    settings = {"n_fft": 1024, "win_length": 512, "hop_length": 256, "window": "hamming", **changes}
    power = librosa.feature.melspectrogram(y=samples, sr=sample_rate, **settings)
    return librosa.power_to_db(power, ref=np.max)


def spectrogram(samples):
    spectrum = librosa.stft(samples, n_fft=800, win_length=640, hop_length=160, window="hamming")
    return librosa.amplitude_to_db(np.abs(spectrum[:200]), ref=np.max)


@cache
def _frft_parts(order):
    import torch
    from torch_frft.dfrft_module import dfrftmtx

    filters = librosa.filters.mel(sr=16_000, n_fft=512, n_mels=26, htk=True, norm=None)
    window = torch.hamming_window(320, periodic=False)
    return window, dfrftmtx(512, order)[:257].T, torch.from_numpy(filters).T


def frft_mfcc(samples, order=1.03):
    """With torch-frft's matrix, made once, and all of a clip's frames in one product."""
    import torch

    window, matrix, filters = _frft_parts(order)
    emphasised = np.append(samples[:1], samples[1:] - 0.97 * samples[:-1])
    frames = torch.from_numpy(emphasised).unfold(0, 320, 160) * window
    centred = torch.nn.functional.pad(frames, (96, 96)).roll(256, dims=1)
    logs = ((centred.to(matrix.dtype) @ matrix).abs() ** 2 @ filters).clamp(min=1e-10).log()
    cepstra = scipy.fft.dct(logs.numpy(), norm="ortho")[:, :13].T
    slope = np.arange(-2, 3) / 10
    first = scipy.ndimage.correlate1d(cepstra, slope, mode="nearest")
    return np.vstack([cepstra, first, scipy.ndimage.correlate1d(first, slope, mode="nearest")])
