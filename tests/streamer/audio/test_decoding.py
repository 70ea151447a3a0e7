import av
import numpy as np
import pytest
import soundfile

from asd_stream.models.errors import InputError
from asd_stream.streamer.audio.decoding import Decoder
from asd_stream.streamer.events.capture import Alarm, Gap


def decoded(path):
    parts = list(Decoder(path))
    return np.concatenate([part for part in parts if isinstance(part, np.ndarray)]), parts


def likeness(found, audio):
    """The best correlation within 100 ms, since some codecs add a delay."""
    middle = audio[24_000:56_000]
    return (
        np.correlate(found[22_400:57_600], middle).max() / np.linalg.norm(middle) / np.linalg.norm(found[24_000:56_000])
    )


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout", "video"),
    [
        ("a.wav", "pcm_s24le", 96_000, "7.1", None),
        ("a.wav", "pcm_mulaw", 8_000, "mono", None),
        ("a.flac", "flac", 44_100, "stereo", None),
        ("a.mp3", "libmp3lame", 22_050, "mono", None),
        ("a.m4a", "aac", 44_100, "stereo", None),
        ("a.opus", "libopus", 48_000, "stereo", None),
        ("a.mp4", "aac", 48_000, "stereo", "mpeg4"),
        ("a.mov", "pcm_s16be", 48_000, "stereo", "mpeg4"),
        ("a.MTS", "ac3", 48_000, "5.1", "mpeg2video"),
    ],
)
def test_each_format_gives_the_same_sound(encode, tmp_path, demo_audio, name, codec, rate, layout, video):
    audio = demo_audio[:80_000]
    found, parts = decoded(encode(tmp_path / name, audio, codec, rate, layout, video=video))
    assert found.shape == (pytest.approx(len(audio), abs=1600), av.AudioLayout(layout).nb_channels)
    assert likeness(found[:, 0], audio) > 0.9
    assert all(isinstance(part, np.ndarray) for part in parts)


def test_more_channels_than_any_layout_names(tmp_path, demo_audio):
    soundfile.write(tmp_path / "a.wav", np.repeat(demo_audio[:80_000, None], 13, 1), 16_000)
    found, _ = decoded(tmp_path / "a.wav")
    assert likeness(found[:, 12], demo_audio) > 0.99


def test_lost_packets_leave_later_times_true(encode, tmp_path, demo_audio):
    found, parts = decoded(encode(tmp_path / "a.MTS", demo_audio[:80_000], "ac3", 48_000, skip=range(3, 13)))
    [gap] = [part for part in parts if isinstance(part, Gap)]
    assert gap.end_s - gap.start_s == pytest.approx(1, abs=0.1)
    assert likeness(found[:, 0], demo_audio) > 0.9


@pytest.mark.parametrize("name", ["a.flac", "a.wav"])
def test_a_truncated_file_gives_what_is_left_and_says_so(tmp_path, demo_audio, name):
    soundfile.write(path := tmp_path / name, demo_audio[:320_000], 16_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    found, parts = decoded(path)
    assert len(found) == pytest.approx(160_000, rel=0.2)
    assert isinstance(parts[-1], Alarm)
    assert parts[-1].kind == "damaged"


def test_samples_that_are_not_numbers_become_silence(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.array([0.5, np.nan, np.inf, -0.5] * 100), 16_000, "FLOAT")
    assert decoded(tmp_path / "a.wav")[0][:4, 0].tolist() == [0.5, 0, 0, -0.5]


def test_a_film_with_no_sound_is_refused(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        pictures = container.add_stream("mpeg4", rate=25, width=64, height=48)
        container.mux([*pictures.encode(av.VideoFrame(64, 48, "yuv420p")), *pictures.encode()])
    with pytest.raises(InputError, match="no sound"):
        Decoder(tmp_path / "a.mp4")


@pytest.mark.parametrize(
    ("shape", "rate", "message"), [((100, 33), 16_000, "33 channels"), ((450_000, 1), 10, "12 hours")]
)
def test_input_past_a_limit_is_refused(tmp_path, shape, rate, message):
    soundfile.write(tmp_path / "a.wav", np.zeros(shape), rate)
    with pytest.raises(InputError, match=message):
        Decoder(tmp_path / "a.wav")
