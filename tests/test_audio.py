import builders
import numpy as np
import pytest
import soundfile
from builders import voice, write_clip
from hypothesis import given
from hypothesis import strategies as st

from emodsc.audio.read import read_audio
from emodsc.audio.trim import Trim

RATE = 16_000


def inspect_files(paths):
    return builders.inspect_files(paths, Trim())


@pytest.mark.parametrize(
    ("name", "rate", "options", "error"),
    [
        ("a.wav", 8000, {"subtype": "PCM_U8"}, 0.01),
        ("a.WAV", 44_100, {"subtype": "PCM_16"}, 1e-4),
        ("a.wav", 96_000, {"subtype": "PCM_24"}, 1e-6),
        ("a.wav", 48_000, {"subtype": "FLOAT"}, 1e-9),
        ("a.wav", 24_414, {"format": "AIFF"}, 1e-4),
        ("a.flac", RATE, {}, 1e-4),
        ("a.ogg", RATE, {}, 0.05),
        ("a.mp3", RATE, {}, 0.05),
    ],
)
def test_formats_read_alike(tmp_path, name, rate, options, error):
    clip = voice(rate=rate)
    samples, found = read_audio(write_clip(tmp_path / name, clip, rate, **options))
    assert found == rate
    np.testing.assert_allclose(samples, clip, atol=error)


def test_stereo_equals_its_mono_mix(tmp_path):
    left, right = voice(1), voice(2)
    path = write_clip(tmp_path / "a.wav", np.stack([left, right], axis=1), subtype="FLOAT")
    np.testing.assert_array_equal(read_audio(path)[0], (left + right) / 2)


def test_tags_and_trailing_bytes_are_not_audio(tmp_path):
    plain = write_clip(tmp_path / "plain.wav", voice())
    with soundfile.SoundFile(tmp_path / "tagged.wav", "w", RATE, 1) as file:
        file.title = "a title"
        file.write(voice())
    (tmp_path / "trailing.wav").write_bytes(plain.read_bytes() + b"junk" * 50)
    measures = inspect_files([str(path) for path in tmp_path.glob("*.wav")])
    assert [each.audio_hash for each in measures] == [measures[0].audio_hash] * 3
    assert measures[0].audio_hash


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (np.zeros(RATE), "silent"),
        (np.append(voice(), np.nan), "not finite"),
        (voice()[:300], "too short"),
        (np.zeros(0), "too short"),
        (voice() * 32768, "out of range"),
        (b"", "unreadable: the file is empty"),
        (b"RIFF\x24\x08\x00\x00WAVEfmt ", "unreadable"),
        (b"<html>Not found</html>" * 9, "unreadable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_audio_gets_its_reason(tmp_path, content, reason):
    path = tmp_path / "a.wav"
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        write_clip(path, content, subtype="FLOAT")
    assert inspect_files([str(path)])[0].excluded.startswith(reason)


def test_the_limit_of_length_lies_above_ten_minutes(tmp_path):
    second = voice(seconds=1, rate=4000)
    paths = [write_clip(tmp_path / f"{n}.wav", np.tile(second, n * 60), 4000) for n in (10, 21)]
    reasons = [each.excluded for each in inspect_files(list(map(str, paths)))]
    assert reasons == [None, "too long: over 20 minutes"]


@given(st.integers(0, 100), st.integers(0, 100), st.floats(-60, 0))
def test_relative_trimming_keeps_the_sound_at_any_level(before, after, level_db):
    sound = np.sin(np.arange(4800) / 5) * 10 ** (level_db / 20)
    clip = np.pad(sound, (before * 160, after * 160)).astype("float32")
    margins = (min(before, 5) + min(after, 5)) * 160
    assert len(Trim().apply(clip, RATE)) == len(sound) + margins


def test_a_soft_onset_survives():
    onset, loud = 0.002 * np.ones(320), 0.5 * np.sin(np.arange(4800))
    clip = np.concatenate([np.zeros(RATE), onset, loud, np.zeros(RATE)]).astype("float32")
    assert np.count_nonzero(Trim().apply(clip, RATE)) == np.count_nonzero(clip)


def test_the_papers_trim_cuts_at_a_fixed_level():
    levels = np.repeat(10 ** (np.array([-51, -49, -70, -20, -55]) / 20), 1600).astype("float32")
    np.testing.assert_array_equal(Trim(mode="fixed").apply(levels, RATE), levels[1600:6400])
    assert len(Trim(mode="fixed").apply(levels / 1000, RATE)) == len(levels)


def test_level_and_clipping_are_measured(tmp_path):
    tone = np.sin(2 * np.pi * 441 * np.arange(RATE) / RATE)
    paths = [write_clip(tmp_path / f"{gain}.wav", np.clip(gain * tone, -1, 1)) for gain in (0.1, 2)]
    quiet, loud = inspect_files(list(map(str, paths)))
    assert (quiet.level_dbfs, quiet.clipped) == (pytest.approx(-23.01, abs=0.02), 0)
    assert loud.clipped == pytest.approx(2 / 3, abs=0.01)


def test_above_noise_db_trims_a_noisy_clip_as_if_it_were_clean():
    clean = np.pad(voice(seconds=1), 16_000)
    hiss = np.random.default_rng(0).normal(0, voice(seconds=1).std() / 6, len(clean))
    noisy, trim = (clean + hiss).astype("float32"), Trim(above_noise_db=4)
    assert len(Trim().apply(noisy, 16_000)) == len(noisy)
    np.testing.assert_array_equal(trim.apply(clean, 16_000), Trim().apply(clean, 16_000))
    assert len(trim.apply(noisy, 16_000)) == pytest.approx(len(trim.apply(clean, 16_000)), rel=0.15)
