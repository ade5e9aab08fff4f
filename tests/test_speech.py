"""What counts as speech, and that trimming keeps it."""

import numpy as np
import pytest
import scipy.signal
from builders import inspect_files, voice, write_clip
from hypothesis import given
from hypothesis import strategies as st
from librosa import lpc

from emodsc.audio.resample import resample
from emodsc.audio.trim import Trim
from emodsc.corpora.voices import generate

RATE = 16_000
TIME = np.arange(3 * RATE) / RATE
NOISE = np.random.default_rng(0).standard_normal(len(TIME))
WORDS = np.pad(np.concatenate([voice(seed, 0.3) for seed in range(5)]), RATE)


def tones(*hertz):
    return sum(np.sin(2 * np.pi * each * TIME) for each in hertz) / len(hertz) / 2


def reasons(tmp_path, clips):
    paths = (write_clip(tmp_path / f"{n}.wav", clip) for n, clip in enumerate(clips))
    return [each.excluded for each in inspect_files(list(map(str, paths)), Trim())]


def music(seed):
    """A melody over chords, on plucked strings."""
    rng = np.random.default_rng(seed)

    def part(lowest, seconds):
        steps = rng.choice([0, 2, 4, 5, 7, 9, 11], 12)[(TIME / seconds).astype(int)]
        phase = 2 * np.pi * lowest * 2 ** (steps / 12) * TIME
        return sum(np.sin(k * phase) / k for k in range(1, 7)) * np.exp(-3 * (TIME % seconds))

    return (part(440, 0.3) + part(131, 0.6) + part(196, 0.6) + part(262, 0.6)) / 10


NOT_SPEECH = {
    "hum": 0.02 * tones(50),
    "buzz": tones(*range(100, 3000, 100)) + 0.001 * NOISE,
    "hiss": 3e-4 * NOISE,
    "hiss after silence": np.pad(0.01 * NOISE, RATE),
    "dither": np.sign(NOISE) / 2**15,
    "rumble": scipy.signal.lfilter([0.01], [1, -0.99], NOISE),
    "dial tone": tones(350, 440),
    "busy tone": tones(480, 620) * (TIME % 1 < 0.5),
    "dialling": np.where(TIME % 0.4 < 0.2, tones(697, 1209), tones(852, 1477)) * (TIME % 0.2 < 0.1),
    "knocks": 0.2 * NOISE * np.exp(-30 * (TIME % 0.5)),
}


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_other_sounds_are_no_speech(tmp_path, name):
    assert reasons(tmp_path, [NOT_SPEECH[name]]) == ["no speech"]


def test_hold_music_is_no_speech(tmp_path):
    assert reasons(tmp_path, map(music, range(10))) == ["no speech"] * 10


def test_the_demos_voices_are_speech(tmp_path):
    generate(tmp_path)
    found = inspect_files(list(map(str, tmp_path.glob("*.wav"))), Trim())
    assert [each.excluded for each in found] == [None] * 168


def whispered(samples):
    """Noise through each frame's vocal tract."""
    whisper, window = np.zeros(len(samples)), np.hanning(400)
    for start in range(0, len(samples) - 400, 200):
        frame = window * (samples[start : start + 400] + 1e-6 * NOISE[:400])
        tract = lpc(frame, order=18)
        gain = scipy.signal.lfilter(tract, [1], frame).std()
        noise = np.roll(NOISE, -start)[:400]
        whisper[start : start + 400] += window * scipy.signal.lfilter([gain], tract, noise)
    return whisper.clip(-1, 1)


def test_real_speech_and_song_stay_when_quiet_noisy_whispered_or_late(real_clips, tmp_path):
    clips = [resample(*clip, RATE) for clip in real_clips]
    changed = [
        *(clip * 0.002 / np.abs(clip).max() for clip in clips),
        *((clip + clip.std() * np.resize(NOISE, len(clip))) / 2 for clip in clips),
        *((clip + 4 * clip.std() * np.resize(music(0), len(clip))) / 2 for clip in clips),
        *map(whispered, clips[::3]),
        np.concatenate([np.tile(tones(350, 440), 12), clips[0]]),
    ]
    assert set(reasons(tmp_path, clips + changed)) == {None}


@given(st.integers(0, 80), st.integers(1, 600), st.booleans())
def test_a_click_beside_quiet_speech_is_trimmed_away(place, length, after):
    quiet = WORDS * np.float32(0.02 / np.abs(WORDS).max())
    clicked = quiet.copy()
    clicked[place * 160 + after * 42_000 :][:length] = 0.9
    kept, expected = (Trim().apply(each, RATE) for each in (clicked, quiet))
    assert len(kept) == pytest.approx(len(expected), abs=800)
    assert np.abs(kept).max() < 0.05


def test_a_knock_does_not_trim_quiet_speech_away():
    knocked = WORDS * np.float32(0.02 / np.abs(WORDS).max())
    knocked[: RATE // 8] = 0.3 * NOISE[: RATE // 8]
    assert len(Trim().apply(knocked, RATE)) > 2.4 * RATE


@given(st.floats(0.005, 0.5), st.sampled_from([-1, 1]))
def test_an_offset_changes_nothing(offset, sign):
    shifted = Trim().apply(WORDS + np.float32(sign * offset), RATE)
    np.testing.assert_allclose(shifted, Trim().apply(WORDS, RATE), atol=1e-4)


def test_too_short_is_judged_after_trimming(tmp_path):
    path = write_clip(tmp_path / "a.wav", np.pad(voice()[4000:5280], RATE))
    (found,) = inspect_files([str(path)], Trim(margin_ms=0))
    assert found.excluded == "too short: 1280 samples once trimmed, under 0.1 s"
