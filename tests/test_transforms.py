import av
import numpy as np
import pytest
import reference
import scipy.signal
from builders import voice, write_clip
from hypothesis import given
from hypothesis import strategies as st

from emodsc import EmodscError
from emodsc.audio.resample import resample
from emodsc.audio.signal import Signal
from emodsc.audio.trim import Trim
from emodsc.augment.awgn import Awgn
from emodsc.augment.background import Background
from emodsc.augment.noise import Noise
from emodsc.augment.pitch import Pitch
from emodsc.augment.rir import Rir
from emodsc.augment.specaugment import SpecAugment
from emodsc.augment.stretch import Stretch
from emodsc.augment.tanh import Tanh
from emodsc.augment.telephone import Telephone, coded
from emodsc.features.mel import Mel
from emodsc.store.recipe import Recipe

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


CODECS = Telephone().codecs


def call(clip, codec, rate=RATE):
    return Telephone().apply(Signal(clip, rate), {"codec": codec})


@pytest.mark.parametrize("codec", CODECS)
def test_a_telephone_passes_its_band_alone(codec):
    noise = np.random.default_rng(0).normal(0, 0.1, 3 * RATE).astype("float32")
    hz, powers = scipy.signal.welch(np.stack([noise, call(noise, codec)]), RATE, nperseg=1024)

    def gain_db(low, high):
        before, after = powers[:, (low < hz) & (hz < high)].mean(axis=1)
        return 10 * np.log10(after / before)

    assert gain_db(500, 3000) == pytest.approx(0, abs=0.1 if "law" in codec else 5)
    assert gain_db(0, 100) < -12
    assert gain_db(4400, RATE) < -50


@pytest.mark.parametrize("codec", ["mulaw", "alaw"])
def test_g711_has_the_levels_that_ffmpeg_decodes(codec):
    decoder = av.CodecContext.create(f"pcm_{codec}", "r")
    decoder.sample_rate, decoder.layout = 8000, "mono"
    (levels,) = decoder.decode(av.Packet(bytes(range(256))))
    heard = coded(np.linspace(-0.99, 0.99, 2**16, dtype="float32"), codec)
    assert set(heard * 2**15) == set(levels.to_ndarray()[0])


@pytest.mark.parametrize("codec", CODECS)
def test_a_codec_changes_speech_without_delaying_it(codec):
    clip = voice(1, 1, 8000)
    heard = coded(clip, codec)[:8000]
    assert scipy.signal.correlate(heard, clip).argmax() == pytest.approx(7999, abs=1)
    low, high = (33, 40) if "law" in codec else (3, 25)
    assert low < agreement_db(clip, heard) < high


@given(
    st.integers(0, 2**32),
    st.floats(0.1, 0.5),
    st.sampled_from([4000, 8000, 16_000, 44_100]),
    st.integers(-12, 4),
)
def test_a_call_keeps_its_length_and_is_the_same_at_any_level(seed, seconds, rate, power):
    clip, draw = voice(seed, seconds, rate), Telephone().draw(np.random.default_rng(seed))
    heard, gain = call(clip, **draw, rate=rate), np.float32(2.0**power)
    assert (len(heard), heard.dtype) == (len(clip), np.float32)
    np.testing.assert_allclose(call(clip * gain, **draw, rate=rate) / gain, heard, atol=1e-6)
    assert not call(clip * 0, **draw, rate=rate).any()


def background(workspace, samples, rate=RATE, folder="data/raw/noise", name="a.wav"):
    write_clip(workspace.root / folder / name, samples, rate, subtype="FLOAT")
    return Background(folder=folder).pinned(workspace)


def added(step, seed):
    draw = step.draw(np.random.default_rng(seed))
    return step.apply(Signal(TONE, RATE), draw) - TONE, draw["snr_db"]


def test_background_adds_a_stretch_of_the_file_and_reaches_all_of_it(workspace):
    noise = np.random.default_rng(0).normal(0, 0.1, 4 * RATE)
    step, starts = background(workspace, noise), []
    for seed in range(20):
        found, _ = added(step, seed)
        starts.append(scipy.signal.correlate(noise, found, "valid").argmax())
        assert np.corrcoef(found, noise[starts[-1] :][:RATE])[0, 1] > 0.9999
    assert min(starts) < RATE / 2
    assert max(starts) > 2.5 * RATE


@pytest.mark.parametrize(("rate", "silent_s"), [(48_000, 0), (4000, 21 * 60)])
def test_short_noise_at_another_rate_amid_silence_fills_the_clip_at_the_drawn_snr(
    workspace, rate, silent_s
):
    hum = 0.1 * np.sin(2 * np.pi * 1000 * np.arange(rate // 5) / rate)
    stereo = np.pad(hum, (silent_s * rate, rate))[:, None] * [1, 0.5] + 0.2
    step = background(workspace, stereo, rate)

    @given(st.integers(0, 2**32))
    def check(seed):
        found, snr_db = added(step, seed)
        assert 5 <= snr_db <= 25
        assert agreement_db(TONE, TONE + found) == pytest.approx(snr_db, abs=0.001)
        assert frequency(found) == 1000
        assert found.reshape(10, -1).std(axis=1) == pytest.approx(found.std(), rel=0.02)

    check()


def test_the_key_has_the_noise_and_not_its_place(workspace):
    def key(step):
        recipe = Recipe(Trim(), Mel(), "background", (step,))
        assert Recipe.create(recipe.describe()) == recipe
        return recipe.key

    first = key(background(workspace, voice(1)))
    assert key(background(workspace, voice(1), folder="moved", name="b/c.wav")) == first
    assert key(background(workspace, voice(2))) != first


@pytest.mark.parametrize("samples", [[], [0.0] * 999, [0.1, np.nan] * 999])
def test_unusable_noise_is_named(workspace, samples):
    with pytest.raises(EmodscError, match="data/raw/noise is no folder of audio files"):
        Background().pinned(workspace)
    with pytest.raises(EmodscError, match="noise/a.wav cannot be used"):
        background(workspace, samples)


def test_damaged_noise_is_refused_and_restored(workspace, store):
    step = background(workspace, voice())
    (store / "noises" / step.noises[0].content_hash).write_bytes(b"other")
    with pytest.raises(EmodscError, match="was damaged"):
        added(step, 0)
    assert Background().pinned(workspace) == step
    assert added(step, 0)[0].any()


@given(st.integers(0, 2**32))
def test_specaugment_hides_one_run_of_bands_and_one_of_frames(seed):
    hidden = SpecAugment().mask(np.random.default_rng(seed), 128, 563)
    bands, frames = hidden.all(axis=1), hidden.all(axis=0)
    np.testing.assert_array_equal(hidden, bands[:, None] | frames)
    for run, most in ((np.flatnonzero(bands), 40), (np.flatnonzero(frames), 56)):
        assert len(run) <= most
        assert (np.diff(run) == 1).all()
