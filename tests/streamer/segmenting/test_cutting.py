"""Properties of segmentation over any pattern of speech and silence. The models are stand-ins that hear one voice."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from asd_stream.models.voice.calibration import BUNDLED_ROLES, BUNDLED_SEGMENTING
from asd_stream.models.voice.model import Impressions
from asd_stream.streamer.segmenting.activity import Activity
from asd_stream.streamer.segmenting.cutting import Cutter
from asd_stream.streamer.segmenting.speaker_changes import VoiceChanges
from asd_stream.streamer.segmenting.vad import Frame
from asd_stream.streamer.settings import SpeechSettings

SETTINGS = SpeechSettings(gate=1, threshold=0.5, pause_s=0.4, longest_s=4)
NOBODY, FIRST, SECOND, BOTH = 0, 1, 2, 4  # pyannote's classes.


class OneVoice:
    def __init__(self, voices=(0, 1, 0)):
        self._voices = voices

    def frames(self, audio):
        return np.ones((max(1, len(audio) // 320), 1), np.float32)

    def hear(self, means):
        ones = np.ones((len(means), 1), np.float32)
        return Impressions(ones, ones, ones * self._voices)

    def impressions(self, sample):
        return self.hear([sample])


def segments_of(sound, model=None, *, silero=1, pyannote=FIRST, pitched=False):
    """Each sample's value is its own position, so that a segment's audio shows where it came from."""
    classes = np.eye(7)[np.multiply(sound, pyannote, dtype=int)]
    model = model or OneVoice()
    activity = Activity(SETTINGS, lambda frames: classes[(frames[:, 0] // 512).astype(int)], model)
    changes = VoiceChanges(BUNDLED_SEGMENTING, BUNDLED_ROLES.embedding, activity)
    cutter, found = Cutter(SETTINGS, model, activity, changes, BUNDLED_SEGMENTING.speech), []
    for index, on in enumerate(sound):
        audio, clock = np.arange(512 * index, 512 * (index + 1), dtype=np.float32), cutter.clock
        pause_left_s = activity.pause_left_s
        frame = Frame(audio, audio[:, None], float(on * silero), on * pitched * (40 + index % 5), audible=bool(on))
        new = [segment for each in activity.push(frame) for segment in cutter.push(each)]
        assert all(each.start >= clock for each in new)
        assert on or not new or pause_left_s <= 512 / 16_000
        found += new
    return found + [segment for each in activity.release() for segment in cutter.push(each)] + cutter.finish()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 40), st.integers(10, 300)), max_size=6))
def test_all_speech_is_in_exactly_one_segment_of_bounded_length(runs):
    speech = np.array([on for silent, spoken in runs for on in [False] * silent + [True] * spoken], bool)
    covered = np.zeros(len(speech), int)
    for segment in segments_of(speech):
        assert segment.end - segment.start <= 4.5 * 16_000
        assert segment.unpadded.tolist() == list(range(segment.start, segment.end))
        assert np.all(np.diff(segment.audio) == 1)
        assert "0" * 13 not in "".join(map(str, speech[segment.start // 512 : segment.end // 512].astype(int)))
        covered[segment.start // 512 : segment.end // 512] += 1
    assert covered.max(initial=0) <= 1
    assert covered[speech].all()


def test_a_pitched_sound_is_a_vocalisation_only_if_it_is_a_voice():
    sound, unspoken = [0] * 5 + [1] * 20 + [0] * 20, {"silero": 0, "pyannote": NOBODY, "pitched": True}
    assert [each.wordless for each in segments_of(sound, **unspoken)] == [True]
    assert not segments_of(sound, OneVoice((1, 0, 0)), **unspoken)


def test_what_only_pyannote_hears_is_faint_speech():
    [segment] = segments_of([0] * 5 + [1] * 100 + [0] * 20, silero=0)
    assert (segment.start // 512, segment.end // 512, segment.faint, segment.wordless) == (5, 105, True, False)


def test_a_sound_that_only_pyannote_takes_for_speech_must_be_a_voice():
    assert not segments_of([0] * 5 + [1] * 100 + [0] * 20, OneVoice((1, 0, 0)), silero=0)


def test_a_cry_that_pyannote_takes_for_speech_is_a_vocalisation():
    assert [each.wordless for each in segments_of([0] * 5 + [1] * 50 + [0] * 20, silero=0, pitched=True)] == [True]


def test_two_voices_at_once_are_marked():
    [segment] = segments_of([1] * 30, pyannote=BOTH)
    assert (segment.overlap, segment.alone) == (True, False)


def test_each_segment_says_whether_pyannote_heard_the_speaker_of_those_before():
    sound = ([1] * 40 + [0] * 20) * 3
    last = segments_of(sound, pyannote=np.repeat([FIRST, SECOND, FIRST], 60))[-1]
    assert np.round(last.links).tolist() == [1, -1]
