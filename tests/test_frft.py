import librosa
import numpy as np
import pytest
import reference
import scipy.fft
from builders import voice
from hypothesis import given
from hypothesis import strategies as st
from torch_frft.dfrft_module import dfrftmtx

import emodsc
from emodsc.features.frft import frft_matrix, sharpest_orders
from emodsc.features.frft_mfcc import ORDERS, deltas

RATE = 16_000
SIZES = st.integers(3, 40)


def frft_mfcc(samples, **settings):
    return emodsc.extract(samples, RATE, {"feature": "frft_mfcc", **settings})


def assert_same(one, other):
    np.testing.assert_allclose(one, other, rtol=0, atol=1e-10)


@given(SIZES)
def test_whole_orders_are_the_identity_the_dft_and_the_reversal(size):
    identity = np.eye(size)
    assert_same(frft_matrix(size, 0), identity)
    assert_same(frft_matrix(size, 4), identity)
    assert_same(frft_matrix(size, 1), np.fft.fft(identity, norm="ortho"))
    assert_same(frft_matrix(size, 2), identity[-np.arange(size)])


@given(SIZES, st.floats(-4, 4), st.floats(-4, 4))
def test_orders_add_and_the_matrix_is_unitary_and_symmetric(size, a, b):
    matrix = frft_matrix(size, a)
    assert_same(matrix @ frft_matrix(size, b), frft_matrix(size, a + b))
    assert_same(frft_matrix(size, -a), matrix.conj().T)
    assert_same(matrix.conj().T @ matrix, np.eye(size))
    assert_same(matrix, matrix.T)


@pytest.mark.parametrize("size", [33, 64, 512])
def test_the_matrix_agrees_with_torch_frft(size):
    np.testing.assert_allclose(frft_matrix(size, 1.03), dfrftmtx(size, 1.03).numpy(), atol=1e-4)


@pytest.mark.parametrize("length", [320, 321])
def test_order_one_gives_ordinary_mfccs(length):
    clip = voice(2, 1)
    emphasised = np.append(clip[:1], clip[1:] - 0.97 * clip[:-1])
    frames = librosa.util.frame(emphasised, frame_length=length, hop_length=160, axis=0)
    power = np.abs(np.fft.rfft(frames * np.hamming(length), 512, norm="ortho")) ** 2
    filters = librosa.filters.mel(sr=RATE, n_fft=512, n_mels=26, htk=True, norm=None)
    expected = scipy.fft.dct(np.log(filters @ power.T), axis=0, norm="ortho")[:13]
    found = frft_mfcc(clip, order=1, window_length=length)
    np.testing.assert_allclose(found[:13], expected, atol=1e-3)


def test_real_clips_equal_the_recipe_with_torch_frfts_matrix(real_clips):
    for samples, rate in real_clips:
        expected = reference.frft_mfcc(librosa.resample(samples, orig_sr=rate, target_sr=RATE))
        np.testing.assert_allclose(emodsc.extract(samples, rate, "frft_mfcc"), expected, atol=0.02)


def test_a_ramps_delta_is_its_slope_and_its_second_delta_zero():
    first = deltas(3.0 * np.arange(20)[:, None])
    assert_same(first[2:-2], 3)
    assert_same(deltas(first)[4:-4], 0)


@given(st.sampled_from(ORDERS.tolist()))
def test_the_search_finds_a_chirps_order(order):
    chirp = np.exp(-1j * np.pi * np.arange(-160, 160) ** 2 / np.tan(order * np.pi / 2) / 512)
    (place,) = sharpest_orders((chirp * np.hamming(320))[None], 512, ORDERS)
    assert ORDERS[place] == pytest.approx(order, abs=0.0101)


def test_each_adaptive_frame_is_that_of_some_order_and_orders_vary():
    clip = voice(3, 0.3)
    adaptive = frft_mfcc(clip, order="adaptive")[:13]
    fixed = [frft_mfcc(clip, order=order)[:13] for order in ORDERS.tolist()]
    errors = np.abs(fixed - adaptive).max(axis=1)
    assert errors.min(axis=0).max() < 1e-3
    assert len(set(errors.argmin(axis=0))) > 1


@pytest.mark.parametrize("samples", [np.zeros(RATE), voice()[4000:4300]], ids=len)
@pytest.mark.parametrize("order", [1.03, "adaptive"])
def test_silent_and_tiny_clips_give_39_finite_values_a_frame(samples, order):
    values = frft_mfcc(samples, order=order)
    assert (len(values), np.isfinite(values).all()) == (39, True)
