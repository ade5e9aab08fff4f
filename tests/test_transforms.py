import numpy as np
import pytest
import reference
from builders import voice, write_clip
from hypothesis import given
from hypothesis import strategies as st

from emodsc import EmodscError
from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.augment.awgn import Awgn
from emodsc.augment.noise import Noise
from emodsc.augment.pitch import Pitch
from emodsc.augment.rir import Rir
from emodsc.augment.specaugment import SpecAugment
from emodsc.augment.stretch import Stretch
from emodsc.augment.tanh import Tanh

RATE = reference.SAMPLE_RATE
TONE = (0.3 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)).astype("float32")


def agreement_db(expected, found):
    return 10 * np.log10(np.sum(expected**2) / np.sum((expected - found) ** 2))


def frequency(samples):
    return np.abs(np.fft.rfft(samples, 4 * RATE)).argmax() / 4


@given(st.floats(0.5, 2))
def test_stretch_changes_the_length_and_keeps_the_pitch(rate):
    stretched = Stretch(rate=rate).apply(Signal(TONE, RATE), {})
    assert len(stretched) == round(RATE / rate)
    assert frequency(stretched) == pytest.approx(440, abs=2)


@given(st.floats(-12, 12))
def test_pitch_changes_the_pitch_and_keeps_the_length(semitones):
    shifted = Pitch(semitones=semitones).apply(Signal(TONE, RATE), {})
    assert len(shifted) == RATE
    assert frequency(shifted) == pytest.approx(440 * 2 ** (semitones / 12), rel=0.005)


@given(st.integers(0, 2**32))
def test_noise_has_the_drawn_level_and_repeats(seed):
    signal, draw = Signal(TONE.copy(), RATE), Noise().draw(np.random.default_rng(seed))
    noisy = Noise().apply(signal, draw)
    assert 0 <= draw["amount"] <= 0.04
    assert (noisy - TONE).std() == pytest.approx(0.3 * draw["amount"], rel=0.03)
    np.testing.assert_array_equal(noisy, Noise().apply(signal, draw))
    np.testing.assert_array_equal(signal.samples, TONE)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(Stretch, reference.stretch), (Pitch, reference.pitch)]
)
class TestAgainstLibrosa:
    def test_real_clips(self, real_clips, ours, theirs):
        for clip in (resample(samples, rate, RATE) for samples, rate in real_clips):
            assert agreement_db(theirs(clip), ours().apply(Signal(clip, RATE), {})) > 40

    def test_a_long_clip(self, ours, theirs):
        # In single precision librosa's own running phase loses its digits on a long clip.
        clip = voice(1, 30, RATE)
        assert agreement_db(theirs(clip.astype(float)), ours().apply(Signal(clip, RATE), {})) > 40


@given(st.integers(0, 2**32))
def test_awgn_has_the_drawn_snr(seed):
    draw = Awgn().draw(np.random.default_rng(seed))
    assert 15 <= draw["snr_db"] <= 30
    noisy = Awgn().apply(Signal(TONE, RATE), draw)
    assert agreement_db(TONE, noisy) == pytest.approx(draw["snr_db"], abs=0.001)


@given(st.integers(0, 2**32))
def test_tanh_follows_its_formula_and_keeps_the_loudness(seed):
    clip, draw = voice(), Tanh().draw(np.random.default_rng(seed))
    bent = np.tanh(0.5 * clip / (np.percentile(np.abs(clip), 100 - 99 * draw["amount"]) + 1e-6))
    expected = bent * np.linalg.norm(clip) / np.linalg.norm(bent)
    np.testing.assert_allclose(Tanh().apply(Signal(clip, RATE), draw), expected, atol=1e-5)


def reverberate(workspace, folder, clip):
    rir = Rir(folder=str(folder)).pinned(workspace)
    return [rir.apply(Signal(clip, RATE), {"response": name}) for name in rir.responses]


def test_rir_equals_a_direct_convolution(workspace):
    response = np.random.default_rng(0).uniform(0.3, 0.9, 300) * np.logspace(0, -2, 300)
    write_clip(workspace.root / "rooms/a.wav", response, RATE, subtype="FLOAT")
    expected = np.convolve(TONE, response)[:RATE]
    expected *= np.linalg.norm(TONE) / np.linalg.norm(expected)
    np.testing.assert_allclose(reverberate(workspace, "rooms", TONE)[0], expected, atol=1e-5)


def test_a_long_late_stereo_response_at_another_rate_keeps_length_and_loudness(workspace):
    tail = (
        np.random.default_rng(0).uniform(-1, 1, (96_000, 2)) * np.logspace(0, -3, 96_000)[:, None]
    )
    write_clip(workspace.root / "rooms/a.wav", np.pad(tail, ((96_000, 0), (0, 0))), 48_000)
    (wet,) = reverberate(workspace, "rooms", TONE)
    assert (len(wet), wet.std()) == (RATE, pytest.approx(TONE.std(), rel=0.01))


def test_real_and_generated_responses_keep_length_and_loudness(workspace, real_data):
    for folder in (real_data / "impulse-responses", "synthetic"):
        found = [(len(wet), np.linalg.norm(wet)) for wet in reverberate(workspace, folder, TONE)]
        assert found == [(RATE, pytest.approx(np.linalg.norm(TONE), rel=1e-4))] * 3


def test_a_silent_response_is_named(workspace):
    write_clip(workspace.root / "rooms/a.wav", np.zeros(100))
    with pytest.raises(EmodscError, match="rooms/a.wav cannot be used"):
        reverberate(workspace, "rooms", TONE)


@given(st.integers(0, 2**32))
def test_specaugment_hides_one_run_of_bands_and_one_of_frames(seed):
    hidden = SpecAugment().mask(np.random.default_rng(seed), 128, 563)
    bands, frames = hidden.all(axis=1), hidden.all(axis=0)
    np.testing.assert_array_equal(hidden, bands[:, None] | frames)
    for run, most in ((np.flatnonzero(bands), 40), (np.flatnonzero(frames), 56)):
        assert len(run) <= most
        assert (np.diff(run) == 1).all()
