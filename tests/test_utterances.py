"""Where speech is found, and where it is cut."""

import tracemalloc

import numpy as np
import pytest
from builders import voice, write_clip
from test_speech import NOT_SPEECH, music

from emodsc.audio.resample import resample
from emodsc.audio.speech import Listener
from emodsc.audio.trim import Trim
from emodsc.audio.utterances import utterances
from emodsc.inference.pieces import Cutting

RATE = 16_000


def words(seed, seconds):
    return np.concatenate([voice(100 * seed + n, 0.25) for n in range(round(4 * seconds))])


def call(seconds, *sides, noise=3e-4):
    """Each side is a list of (start, seconds of words)."""
    shape = round(seconds * RATE), len(sides)
    sound = np.random.default_rng(0).normal(0, noise, shape).astype("float32")
    for channel, said in enumerate(sides):
        for seed, (start, length) in enumerate(said, 50 * channel):
            sound[round(start * RATE) :, channel][: round(length * RATE)] += words(seed, length)
    return sound


@pytest.fixture
def rows(tmp_path):
    def cut(sound, rate=RATE, name="call.wav", **options):
        subtype = "FLOAT" if name.endswith("wav") else None
        path = write_clip(tmp_path / name, sound, rate, subtype=subtype)
        found = (piece.row for piece in Cutting(Trim(), **options).of_file(path))
        return sorted(found, key=lambda row: (row.channel or 0, row.start))

    return cut


@pytest.fixture
def never_a_pause(monkeypatch):
    monkeypatch.setattr(Listener, "hear", lambda self, frames: np.ones(len(frames)))


def assert_times(found, *said):
    assert [row.error for row in found] == [None] * len(said)
    expected = [(start, start + seconds) for start, seconds in said]
    np.testing.assert_allclose([(row.start, row.end) for row in found], expected, atol=0.3)


FOUR = [(0.5, 2), (3.3, 2.5), (7.2, 1.5), (9.5, 3)]
LEFT, RIGHT = [(1, 2), (5.2, 2), (9, 3)], [(3.1, 2), (7.3, 1), (10, 1.5)]


@pytest.mark.parametrize(("rate", "gain"), [(8000, 1), (RATE, 0.003), (44_100, 1)])
def test_four_sentences_are_four_rows_at_any_rate_and_level(rows, rate, gain):
    assert_times(rows(resample(call(13, FOUR)[:, 0], RATE, rate) * gain + 0.01, rate), *FOUR)


@pytest.mark.parametrize(
    ("seconds", "said"), [(4, [(0, 1), (3, 1)]), (9, [(0.2, 3), (4.6, 4)]), (10.5, [(2, 5.75)])]
)
def test_a_clip_of_one_sentence_stays_whole(rows, seconds, said):
    assert [(row.start, row.end) for row in rows(call(seconds, said))] == [(0, seconds)]


def test_a_short_file_is_cut_at_a_long_pause_or_at_the_one_asked_for(rows):
    assert_times(rows(call(8, [(0.5, 2), (5, 2)])), (0.5, 2), (5, 2))
    assert_times(rows(call(5, [(0, 2), (3, 2)]), pause_s=0.5), (0, 2), (3, 2))
    assert_times(rows(call(22, FOUR[:2]), pause_s=1.5), (0.5, 5.3))


def test_a_monologue_is_cut_where_it_is_quietest_and_none_of_it_is_lost(rows, never_a_pause):
    found = rows(call(41, [(0, 11), (11.25, 29.75)]))
    assert found[0].end == pytest.approx(11.1, abs=0.2)
    assert max(row.end - row.start for row in found) < 15.2
    assert sum(row.end - row.start for row in found) == pytest.approx(41)
    assert all(a.end <= b.start for a, b in zip(found, found[1:], strict=False))


@pytest.mark.parametrize(("gain", "leak", "delay"), [(1, 0.1, 0), (1, 0.1, 2400), (0.02, 0, 0)])
def test_each_channel_has_its_own_speech_despite_crosstalk_echo_or_a_low_level(
    rows, gain, leak, delay
):
    sound = call(13, LEFT, RIGHT) * np.float32([1, gain])
    found = rows(sound + leak * np.roll(sound[:, ::-1], delay, axis=0), channels="each")
    assert [row.channel for row in found] == [0, 0, 0, 1, 1, 1]
    assert_times(found, *LEFT, *RIGHT)


@pytest.mark.parametrize(("name", "other"), [("a.wav", 1), ("a.wav", -1), ("a.mp3", 0.9)])
def test_channels_that_are_copies_are_one_mix(rows, name, other):
    found = rows(call(13, FOUR) * np.float32([1, other]), name=name, channels="each")
    assert_times(found, *FOUR)
    assert {row.channel for row in found} == {None}


def test_channels_that_start_alike_are_still_two(rows):
    sound = call(45, [(35, 2)], [(38, 2)])
    sound[: 33 * RATE] += np.tile(NOT_SPEECH["busy tone"], 11)[:, None] / 10
    assert [row.channel for row in rows(sound, channels="each") if not row.error] == [0, 1]


def test_one_channel_can_be_chosen_and_a_missing_one_is_named(rows):
    sound = call(13, LEFT, RIGHT)
    assert_times(rows(sound, channels="right"), *RIGHT)
    assert rows(sound, channels=2)[0].error.startswith("no such channel: 2, of 2")
    windows = rows(sound, channels="each", window_s=6)
    assert [(row.channel, row.end) for row in windows] == [(0, 6), (0, 13), (1, 6), (1, 13)]


def test_a_back_channel_and_a_silent_side_have_rows_that_say_so(rows):
    found = rows(call(12, [(1, 2), (6, 0.25)], []), channels="each")
    assert [(row.channel, row.error) for row in found] == [
        (0, None),
        (0, "too short: under 0.4 s of speech"),
        (1, "no speech"),
    ]


def test_tones_noise_and_hold_music_in_a_call_get_no_row(rows):
    others = [*NOT_SPEECH.values(), np.concatenate([*map(music, range(6))])]
    held = np.concatenate([np.pad(each, RATE) for each in others])
    seconds = len(held) / RATE
    sound = call(seconds + 6, [(0.5, 2), (seconds + 3.5, 2)])
    sound[3 * RATE : -3 * RATE, 0] += held
    assert_times(rows(sound), (0.5, 2), (seconds + 3.5, 2))
    assert [(row.end, row.error) for row in rows(held)] == [(seconds, "no speech")]


def test_a_bad_sample_does_not_deafen_the_detector(rows):
    sound = call(13, FOUR)
    sound[4 * RATE] = np.nan
    assert_times(rows(sound), *FOUR)


def test_the_cuts_do_not_depend_on_the_blocks():
    sound = call(13, LEFT, RIGHT)
    whole = list(utterances([sound], 22_050, 0.5))
    places = np.sort(np.random.default_rng(0).integers(len(sound), size=600))
    in_blocks = list(utterances(np.split(sound, places), 22_050, 0.5))
    assert len(whole) == 6
    assert [each[:3] for each in in_blocks] == [each[:3] for each in whole]
    for channel, start, _, samples, _ in in_blocks:
        np.testing.assert_array_equal(
            samples, sound[round(start * 22_050) :, channel][: len(samples)]
        )


@pytest.mark.parametrize("chance", [0, 1])
def test_memory_does_not_grow_in_silence_or_without_a_pause(monkeypatch, chance):
    monkeypatch.setattr(Listener, "hear", lambda self, frames: np.full(len(frames), chance))
    block = call(5, [])

    def peak(blocks):
        tracemalloc.start()
        sum(1 for _ in utterances([block] * blocks, RATE, 0.5))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(40) < 1.5 * peak(10)


def test_real_speech_is_found_on_a_noisy_line(real_clips, rows):
    clips = [resample(Trim().apply(*clip), clip[1], 8000) for clip in real_clips]
    padded = [np.pad(clip * 0.03 / clip.std(), 8000) for clip in clips]
    sound = np.concatenate(padded)
    found = rows(sound + np.random.default_rng(0).normal(0, 0.002, len(sound)), 8000)
    ends = np.cumsum([len(each) / 8000 for each in padded])
    places = [np.searchsorted(ends, [row.start, row.end]) for row in found if not row.error]
    assert all(first == last for first, last in places)
    assert len({first for first, _ in places}) >= 0.95 * len(clips)
