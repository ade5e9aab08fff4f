import librosa
import numpy as np
import pytest
import reference
from builders import voice

import emodsc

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
    for given in (pcm, np.stack([pcm, pcm]), np.stack([pcm, pcm], axis=1)):
        np.testing.assert_array_equal(emodsc.extract(given, RATE, "spectral162"), expected)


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
