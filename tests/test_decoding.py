"""Files as phones, browsers, video cameras and pipes write them."""

import io

import av
import numpy as np
import pytest
import soundfile
import xxhash
from builders import inspect_files, params_for, run_catalog, voice, write_clip
from hypothesis import given
from hypothesis import strategies as st

from emodsc.audio.decode import Decoding, UnusableAudio
from emodsc.audio.fingerprint import likeness
from emodsc.audio.read import audio_hash, read_audio, read_windows, to_mono

RATE = 16_000
CLIP = np.concatenate([voice(seed) for seed in range(6)])


class Pipe(io.BytesIO):
    """A muxer cannot go back in it to write the length."""

    def seekable(self):
        return False


def encoded(container, codec, rate=RATE, file=None, samples=CLIP, **options):
    file = file or io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, rate, options, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def saved(tmp_path, content, name="a.wav"):
    (tmp_path / name).write_bytes(content)
    return str(tmp_path / name)


@pytest.mark.parametrize(
    ("suffix", "container", "codec", "rate"),
    [
        ("m4a", "ipod", "aac", 44_100),
        ("mp4", "mp4", "aac", 48_000),
        ("mov", "mov", "alac", RATE),
        ("3gp", "3gp", "aac", RATE),
        ("webm", "webm", "libopus", 48_000),
        ("caf", "caf", "pcm_s16be", RATE),
    ],
)
def test_any_container_gets_its_row_under_its_own_suffix_or_a_wrong_one(
    workspace, suffix, container, codec, rate
):
    (folder := workspace.raw / "emodb").mkdir()
    saved(folder, content := encoded(container, codec, rate), f"03a01Wa.{suffix}")
    wrong = saved(folder, content, "03a01Wb.mp3")
    catalog = run_catalog(workspace, params_for(["emodb"]))
    assert catalog["duration"].to_list() == pytest.approx([3, 3], abs=0.1)
    assert (catalog["audio_hash"].n_unique(), catalog["note"].null_count()) == (1, 2)
    assert likeness(read_audio(wrong), (CLIP, RATE)) > 0.9


def test_amr_and_sphere_are_read(tmp_path):
    # Each frame is 20 ms: a byte that names the bit rate, and 31 of data.
    amr = b"#!AMR\n" + (b"\x3c" + bytes(range(31))) * 50
    samples, rate = read_audio(saved(tmp_path, amr, "a.amr"))
    assert (len(samples), rate) == (8000, 8000)
    sphere = write_clip(tmp_path / "a.sph", CLIP, format="NIST")
    np.testing.assert_allclose(read_audio(sphere)[0], CLIP, atol=1e-4)


@pytest.mark.parametrize(
    ("container", "codec"), [("mp3", "mp3"), ("flac", "flac"), ("wav", "pcm_s16le")]
)
def test_a_piped_file_has_its_whole_length(tmp_path, container, codec):
    varying = {"abr": "1", "b": "48000"} if codec == "mp3" else {}
    content = encoded(container, codec, file=Pipe(), **varying)
    (found,) = inspect_files([saved(tmp_path, content)])
    assert (found.excluded, found.note, found.duration) == (None, None, pytest.approx(3, abs=0.15))


def test_a_wav_whose_header_gives_no_length_equals_the_whole_one(tmp_path):
    content = write_clip(tmp_path / "whole.wav", CLIP).read_bytes()
    blank = saved(tmp_path, content[:4] + b"\x24\0\0\0" + content[8:40] + bytes(4) + content[44:])
    np.testing.assert_array_equal(read_audio(blank)[0], read_audio(tmp_path / "whole.wav")[0])


@pytest.mark.parametrize("rates", [(44_100, 44_100), (44_100, 32_000)])
def test_joined_mp3s_are_read_to_the_end(tmp_path, rates):
    samples, rate = read_audio(saved(tmp_path, b"".join(encoded("mp3", "mp3", r) for r in rates)))
    assert len(samples) / rate == pytest.approx(6, abs=0.2)


@pytest.mark.parametrize("kind", ["WAV", "AIFF", "AU", "FLAC"])
def test_a_truncated_file_is_used_and_noted(tmp_path, kind):
    content = write_clip(tmp_path / "whole", CLIP, format=kind).read_bytes()
    (found,) = inspect_files([saved(tmp_path, content[: len(content) * 2 // 3])])
    assert (found.excluded, found.duration) == (None, pytest.approx(2, abs=0.3))
    assert found.note.startswith("truncated: it holds ")


@pytest.mark.parametrize("kind", ["WAV", "FLAC"])
@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_lossless_audio_hashes_as_libsndfiles_samples(tmp_path, kind, subtype):
    path = write_clip(tmp_path / "a", CLIP, format=kind, subtype=subtype)
    samples = soundfile.read(path, dtype="float32")[0]
    assert audio_hash(*read_audio(path)) == xxhash.xxh3_128_hexdigest(samples.data, seed=RATE)


def test_a_playlist_opens_nothing_else(tmp_path, site):
    write_clip(tmp_path / "other.wav", CLIP)
    site.files["/a.mp3"] = encoded("mp3", "mp3")
    lists = {
        "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{site.url}/a.mp3\n#EXT-X-ENDLIST",
        "a.wav": "ffconcat version 1.0\nfile other.wav\n",
    }
    for name, text in lists.items():
        with pytest.raises(UnusableAudio, match="unreadable"):
            read_audio(saved(tmp_path, text.encode(), name))
    assert site.requests == []


@pytest.mark.parametrize("gain", [1, 0.8])
def test_channels_in_opposite_phase_do_not_cancel(gain):
    hiss = np.random.default_rng(0).normal(0, 1e-4, (len(CLIP), 2))
    stereo = (np.stack([CLIP, -gain * CLIP], axis=1) + hiss).astype("float32")
    assert np.abs(to_mono(stereo)) == pytest.approx(np.abs(CLIP) * (1 + gain) / 2, abs=1e-3)


@given(st.lists(st.integers(0, 50), max_size=9), st.integers(1, 20))
def test_windows_cover_the_file_whatever_its_blocks(sizes, window):
    samples = np.arange(sum(sizes), dtype="float32")
    blocks = iter(np.split(samples[:, None], np.cumsum(sizes, dtype=int)))
    starts, windows = zip(*read_windows(Decoding(1, blocks), 30, window), strict=True)
    np.testing.assert_array_equal(np.concatenate(windows), samples)
    assert list(starts) == [window * number for number in range(len(windows))]
    assert len(windows) == 1 if len(samples) <= 30 else len(windows[-1]) <= 1.5 * window
