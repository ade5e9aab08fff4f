import librosa
import numpy as np
import pytest
import reference
from builders import voice
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import emodsc
from emodsc.features.kernels import floored_log

RATE = reference.SAMPLE_RATE


def assert_equal_to_librosa(samples, rate, feature):
    resampled = librosa.resample(samples, orig_sr=rate, target_sr=RATE)
    expected = getattr(reference, feature)(resampled)
    np.testing.assert_allclose(emodsc.extract(samples, rate, feature), expected, 1e-3, 1e-4)


@pytest.mark.filterwarnings("ignore:n_fft=")
@pytest.mark.parametrize("feature", ["spectral162", "image"])
@pytest.mark.parametrize(("seconds", "rate"), [(0.05, RATE), (1, 16_000), (3, 48_000)])
def test_generated_clips_equal_librosa(feature, seconds, rate):
    assert_equal_to_librosa(voice(3, seconds, rate), rate, feature)


@pytest.mark.parametrize("feature", ["spectral162", "image"])
def test_real_clips_equal_librosa(real_clips, feature):
    for samples, rate in real_clips:
        assert_equal_to_librosa(samples, rate, feature)


@pytest.mark.parametrize(("feature", "shape"), [("spectral162", (162,)), ("image", (64, 64))])
@pytest.mark.parametrize("samples", [np.zeros(RATE), voice()[4000:4300], np.ones(1)], ids=len)
def test_silent_and_tiny_clips_give_finite_values(feature, shape, samples):
    values = emodsc.extract(samples, RATE, feature)
    assert values.shape == shape
    assert np.isfinite(values).all()


def test_stereo_and_integer_samples_equal_mono_floats():
    pcm = (voice() * 32768).astype("int16")
    expected = emodsc.extract(pcm / 32768, RATE, "spectral162")
    for samples in (pcm, np.stack([pcm, pcm]), np.stack([pcm, pcm], axis=1)):
        np.testing.assert_array_equal(emodsc.extract(samples, RATE, "spectral162"), expected)


@pytest.mark.parametrize(
    ("samples", "rate", "feature", "message"),
    [
        ([], RATE, "image", "not empty"),
        ([0.1, np.nan], RATE, "image", "NaN"),
        ([0.1], 16, "image", "sample_rate is 16"),
        ([0.1], RATE, "imgae", "Did you mean `image`"),
    ],
)
def test_bad_arguments_are_named(samples, rate, feature, message):
    with pytest.raises(emodsc.EmodscError, match=message):
        emodsc.extract(samples, rate, feature)


@pytest.mark.parametrize(
    ("feature", "rate", "shape"), [("mel", 48_000, (128, 563)), ("spectrogram", 16_000, (200, 301))]
)
class TestDecibels:
    def test_three_seconds(self, feature, rate, shape):
        values = emodsc.extract(clip := voice(1, 3, rate), rate, feature)
        assert values.shape == shape
        np.testing.assert_allclose(values, getattr(reference, feature)(clip), atol=0.02)

    def test_real_clips_and_silence(self, real_clips, feature, rate, shape):
        for samples, own in [*real_clips, (np.zeros(rate, "float32"), rate)]:
            expected = getattr(reference, feature)(
                librosa.resample(samples, orig_sr=own, target_sr=rate)
            )
            np.testing.assert_allclose(emodsc.extract(samples, own, feature), expected, atol=0.02)


def test_mel_takes_its_settings():
    clip = voice(1, 4)
    settings = {"bands": 80, "n_fft": 512, "window_length": 401, "hop": 160, "window": "hann"}
    settings |= {"feature": "mel", "sample_rate": 16_000, "offset_s": 0.5, "duration_s": 3}
    values = emodsc.extract(clip, 16_000, settings)
    theirs = {"n_mels": 80, "n_fft": 512, "win_length": 401, "hop_length": 160, "window": "hann"}
    np.testing.assert_allclose(
        values, reference.mel(clip[8000:56_000], 16_000, **theirs), atol=0.02
    )


@given(arrays("float32", (3, 20), elements=st.floats(0, 2.0**100, width=32)), st.integers(1, 30))
def test_the_floored_logarithm_equals_numpys(values, columns):
    expected = np.log(np.maximum(values[:, :columns], np.float32(1e-10)), dtype=float)
    np.testing.assert_allclose(floored_log(values, columns, 1e-10), expected, 3e-7, 2e-7)
