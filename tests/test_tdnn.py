import librosa
import numpy as np
import pytest
import torch
from builders import voice

import emodsc
from emodsc.models.baselines.tdnn import TdnnNetwork, perturb
from emodsc.models.layers.frames import Frames
from emodsc.training.settings import Training


def test_bands_equal_librosas_and_keep_the_level():
    samples = voice(seconds=1)
    mel = librosa.feature.melspectrogram(
        y=samples, sr=16_000, n_fft=1024, win_length=640, hop_length=160, n_mels=64
    )
    values = emodsc.extract(samples, 16_000, "fbank_pitch")
    np.testing.assert_allclose(values[:64], 10 * np.log10(mel + mel.max() * 1e-7), atol=0.01)
    quiet = emodsc.extract(samples / 10, 16_000, "fbank_pitch")
    np.testing.assert_allclose(quiet[:64], values[:64] - 20, atol=0.01)


@pytest.mark.parametrize("hertz", [70, 130, 310, 600])
def test_pitch_is_a_tones_own(hertz):
    tone = sum(librosa.tone(hertz * k, sr=16_000, duration=0.5) / k for k in range(1, 6)) / 5
    *_, octaves, periodicity = emodsc.extract(tone, 16_000, "fbank_pitch")[:, 5:-5]
    np.testing.assert_allclose(100 * 2**octaves, hertz, rtol=0.02)
    assert periodicity.min() > 0.9


def test_pitch_agrees_with_pyin_on_speech(real_clips):
    errors = []
    for samples, rate in real_clips[::6]:
        samples = librosa.resample(samples, orig_sr=rate, target_sr=16_000)
        hertz, voiced, _ = librosa.pyin(
            samples, fmin=60, fmax=700, sr=16_000, frame_length=1024, hop_length=160, resolution=0.5
        )
        octaves = emodsc.extract(samples, 16_000, "fbank_pitch")[-2]
        errors += list(np.abs(octaves - np.log2(hertz / 100))[voiced])
    assert np.mean(np.array(errors) < 1 / 6) > 0.75


def test_silence_and_noise_have_no_pitch():
    for samples in (np.zeros(800), np.random.default_rng(0).uniform(-0.1, 0.1, 8000)):
        values = emodsc.extract(samples, 16_000, "fbank_pitch")
        assert np.isfinite(values).all()
        assert not values[-2].any()


def test_perturbing_changes_each_clip_its_own_way_and_nothing_at_zero():
    torch.manual_seed(0)
    batch = Frames(torch.randn(1, 66, 50).repeat(2, 1, 1), torch.tensor([50, 50]))
    torch.testing.assert_close(perturb(batch, 0), batch)
    values, lengths = perturb(batch, 1)
    assert not values[0].allclose(values[1], atol=0.1)
    assert lengths.tolist() == [values.shape[2]] * 2


def test_training_hides_up_to_a_fifth_of_each_clips_bands_and_frames():
    network, seen = TdnnNetwork((66, 1), 4, 1, 2), []
    network.layers[0].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0] == 0))
    batch = Frames(torch.randn(64, 66, 100), torch.full((64,), 100))
    for training in (True, True, False):
        torch.manual_seed(0)
        network.train(training)(batch)
    hidden, again, predicting = seen
    for axis in (1, 2):
        shares = hidden.all(dim=axis).float().mean(dim=1)
        assert shares.min() < 0.05 < 0.15 < shares.max() <= 0.2
    assert hidden.equal(again)
    assert not predicting.any()


def test_the_cosine_schedule_rises_then_falls_as_torchs_does():
    settings = Training(epochs=20, learning_rate=0.1, schedule="cosine")
    optimiser = torch.optim.SGD([torch.zeros(1)], 0.1)
    falling, expected = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 19), [0.05, 0.1]
    for _ in range(18):
        optimiser.step()
        falling.step()
        expected += falling.get_last_lr()
    assert [settings.rate_in(epoch) for epoch in range(1, 21)] == pytest.approx(expected)
