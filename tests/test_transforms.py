import numpy as np
import pytest
import reference
from builders import voice
from hypothesis import given
from hypothesis import strategies as st

from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.augment.noise import Noise
from emodsc.augment.pitch import Pitch
from emodsc.augment.stretch import Stretch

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
