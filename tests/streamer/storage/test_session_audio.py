"""What review plays is what the analysis heard, sample for sample."""

import io
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import soundfile

from asd_stream.models.audio import to_pcm
from asd_stream.models.errors import InputError
from asd_stream.streamer.audio.reading import blocks_of
from asd_stream.streamer.audio.sources import FileSource, Span
from asd_stream.streamer.events.capture import SessionEnded
from asd_stream.streamer.events.commands import Paused, Redacted
from asd_stream.streamer.segmenting.segmenter import Segmenter
from asd_stream.streamer.segmenting.vad import Detector
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.info import RecordingPart
from asd_stream.streamer.storage.recordings import missing_audio, relocate_audio
from asd_stream.streamer.storage.session_audio import SessionAudio
from asd_stream.streamer.storage.store import SessionStore

CONTAINERS = [
    ("a.wav", "pcm_s24le", 44_100, "stereo", None),
    ("a.flac", "flac", 16_000, "mono", None),
    ("a.mp3", "libmp3lame", 44_100, "stereo", None),
    ("a.opus", "libopus", 48_000, "stereo", None),
    ("a.mp4", "aac", 48_000, "stereo", "mpeg4"),
    ("a.mpg", "mp2", 48_000, "stereo", "mpeg2video"),
    ("a.MTS", "ac3", 48_000, "5.1", "mpeg2video"),
]


def analysed(spans, settings, models, monkeypatch):
    """The mono samples that reach the speech detector."""
    frames = []
    monkeypatch.setattr(Detector, "push", lambda _, mono, channels: frames.append(mono.ravel()) or [])
    source = FileSource(*spans)
    segmenter = Segmenter(settings.speech, models.voice, models.pyannote, source.channels)
    for block in blocks_of(source):
        segmenter.push(block)
    segmenter.finish()
    return to_pcm(np.concatenate(frames)[: segmenter.samples // 16 * 16])


def folder_of(spans, path):
    folder = SessionFolder.create(path)
    folder.update_info(audio=list(map(RecordingPart.of, spans)))
    return folder


def played(folder, *events):
    """The whole file, asked for from its end backwards."""
    with closing(SessionAudio(folder, SessionState(events))) as audio:
        parts = [audio.read(at, min(at + 99_999, audio.size)) for at in reversed(range(0, audio.size, 99_999))]
    return soundfile.read(io.BytesIO(b"".join(reversed(parts))), dtype="int16")[0]


@pytest.mark.parametrize("flaw", ["none", "clock restarts", "lost packets", "two spans"])
@pytest.mark.parametrize(("name", "codec", "rate", "layout", "video"), CONTAINERS, ids=[each[0] for each in CONTAINERS])
def test_every_container(
    encode, settings, models, demo_audio, tmp_path, monkeypatch, name, codec, rate, layout, video, flaw
):
    skip = range(30, 42) if flaw == "lost packets" else ()
    path = encode(tmp_path / name, demo_audio[:192_000], codec, rate, layout, video=video, skip=skip)
    if flaw == "clock restarts":  # As when a camera's clips are joined byte by byte.
        first = path.read_bytes()
        path.write_bytes(first + encode(path, demo_audio[-128_000:], codec, rate, layout, video=video).read_bytes())
    spans = [Span(path, 1, 4), Span(path, 6)] if flaw == "two spans" else [Span(path)]
    heard = analysed(spans, settings, models, monkeypatch)
    assert np.abs(heard[-48_000:]).max() > 1_000
    assert np.array_equal(played(folder_of(spans, tmp_path / "s"), SessionEnded(duration_s=len(heard) / 16_000)), heard)


def test_what_was_paused_or_redacted_is_silent_though_the_recording_holds_it(clip, tmp_path):
    events = Paused(at_s=2), Paused(paused=False, at_s=3), SessionEnded(duration_s=9), Redacted(start_s=7, end_s=8)
    expected = soundfile.read(clip, dtype="int16", frames=144_000)[0]
    expected[32_000:48_000] = expected[112_000:128_000] = 0
    assert np.array_equal(played(folder_of([Span(clip)], tmp_path / "s"), *events), expected)


def test_a_recording_that_has_moved_or_been_replaced_is_not_played(clip, demo_audio, tmp_path):
    folder = folder_of([Span(path := Path(shutil.copy(clip, tmp_path)))], tmp_path / "s")
    path.rename(moved := tmp_path / "moved.wav")
    assert "has moved" in missing_audio(folder)
    soundfile.write(path, demo_audio[-soundfile.info(clip).frames :], 16_000)
    with pytest.raises(InputError, match="no longer the recording that was analysed"):
        played(folder)
    with SessionStore(folder) as store:
        relocate_audio(store, moved)
    assert played(folder, SessionEnded(duration_s=3)).any()
