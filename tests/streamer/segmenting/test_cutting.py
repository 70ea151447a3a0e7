"""Properties of segmentation over any pattern of speech and silence. The voice model hears one steady voice."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from asd_stream.models.voice.calibration import BUNDLED_SEGMENTING
from asd_stream.models.voice.model import Impressions
from asd_stream.streamer.segmenting.cutting import Cutter
from asd_stream.streamer.segmenting.vad import Frame
from asd_stream.streamer.settings import SpeechSettings

SETTINGS = SpeechSettings(gate=1, threshold=0.5, pause_s=0.4, longest_s=4)


class OneVoice:
    def __init__(self, voices=(0, 1, 0)):
        self._voices = voices

    def frames(self, audio):
        return np.ones((max(1, len(audio) // 320), 1), np.float32)

    def hear(self, means):
        ones = np.ones((len(means), 1), np.float32)
        return Impressions(ones, ones, ones * self._voices, ones[:, 0])


def segments_of(speech, model=None, *, pitched=False):
    """Each sample's value is its own position, so that a segment's audio shows where it came from."""
    cutter, found = Cutter(SETTINGS, model or OneVoice(), BUNDLED_SEGMENTING), []
    for index, on in enumerate(speech):
        audio, clock = np.arange(512 * index, 512 * (index + 1), dtype=np.float32), cutter.clock
        pause_left_s = cutter.pause_left_s
        new = cutter.push(Frame(audio, audio[:, None], float(on and not pitched), on * pitched * (40 + index % 5)))
        assert all(each.start >= clock for each in new)
        assert on or not new or pause_left_s <= 512 / 16_000
        found += new
    return found + cutter.finish()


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
    sound = [0] * 5 + [1] * 20 + [0] * 20
    assert [each.wordless for each in segments_of(sound, pitched=True)] == [True]
    assert not segments_of(sound, OneVoice((1, 0, 0)), pitched=True)


def test_two_voices_at_once_are_marked():
    [segment] = segments_of([1] * 30, OneVoice((0, 0, 1)))
    assert (segment.overlap, segment.alone) == (True, False)
