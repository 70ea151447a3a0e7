"""Recordings with several tracks and channels."""

import av
import numpy as np
import pytest
import soundfile

import asd_stream
from asd_stream.streamer.audio.choosing_tracks import with_chosen_tracks
from asd_stream.streamer.audio.reading import blocks_of
from asd_stream.streamer.audio.sources import FileSource, Span
from asd_stream.streamer.storage.folder import SessionFolder

QUICK = {"asr_model": "tiny", "language": "en"}


def with_tracks(path, *tracks):
    """Each track is (samples,) or (samples, 2)."""
    with av.open(str(path), "w") as container:
        layouts = ["mono" if each.ndim == 1 else "stereo" for each in tracks]
        streams = [container.add_stream("flac", rate=16_000, layout=layout) for layout in layouts]
        for stream, layout, audio in zip(streams, layouts, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(np.float32(audio).reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts = 16_000, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    return path


@pytest.fixture(scope="module")
def voices(clip, demo_script):
    """The adult alone, the child alone, and a signal like timecode."""
    audio = soundfile.read(clip, dtype="float32")[0]
    of_child = np.zeros(len(audio), bool)
    for row in demo_script[1:6:2]:
        of_child[int(row["start_s"] * 16_000) : int(row["end_s"] * 16_000)] = True
    flips = np.random.default_rng(0).integers(2, size=len(audio) // 4 + 1) | np.arange(len(audio) // 4 + 1) % 2
    return audio * ~of_child, audio * of_child, np.repeat(flips.cumsum() % 2 - 0.5, 4)[: len(audio)]


def analysed(path, **options):
    result = asd_stream.analyse(path, out=path.with_suffix(""), **QUICK | options)
    return [each.role for each in result.utterances], SessionFolder.open(result.folder)


def test_a_track_each_is_heard_and_timecode_beside_them_is_not(voices, tmp_path):
    adult, child, timecode = voices
    roles, folder = analysed(with_tracks(tmp_path / "a.mkv", np.column_stack([timecode, adult]), child))
    assert roles == ["adult", "child"] * 3
    assert folder.read().started.tracks == "Analysed: track.channel 1.2, 2.1. Not used: 1.1."
    assert folder.info().audio[0].tracks == ("1.2", "2.1")


def test_a_user_chooses_the_tracks_and_says_whose_they_are(voices, tmp_path):
    roles, _ = analysed(with_tracks(tmp_path / "a.mkv", *voices), tracks="2, 1", channels=["adult", "child"])
    assert roles == ["child", "adult"] * 3


def test_tracks_of_unequal_length_stay_in_step_and_a_silent_one_stays(voices, tmp_path):
    adult, child, _ = voices
    [span] = with_chosen_tracks([Span(with_tracks(tmp_path / "a.mkv", adult[:90_000], child, 0 * child))])
    heard = np.concatenate(list(blocks_of(FileSource(span))))
    assert np.abs(heard - np.column_stack([adult * (np.arange(len(adult)) < 90_000), child, 0 * child])).max() < 1e-4


@pytest.mark.parametrize(
    ("tracks", "message"), [("3", "has no track 3. Its channels are 1.1, 2.1"), ("left", "such as")]
)
def test_a_track_that_is_not_there_is_refused(voices, tmp_path, tracks, message):
    with pytest.raises(asd_stream.AsdStreamError, match=message):
        analysed(with_tracks(tmp_path / "a.mkv", *voices[:2]), tracks=tracks)
    assert not (tmp_path / "a").exists()


def test_a_recording_with_no_speech_says_so(voices, tmp_path, launch):
    process = launch(
        "--file", with_tracks(tmp_path / "a.mkv", voices[2]), "--out", tmp_path / "s", "--asr-model", "tiny"
    )
    assert "No speech was found" in process.communicate()[1]
