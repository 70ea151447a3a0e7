"""Check that a recording still holds the sound that was analysed, by the descriptors that were stored then."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from asd_stream.models.acoustics import CEPSTRA, FRAMES_PER_S, describe
from asd_stream.models.audio import Floats
from asd_stream.streamer.audio.reading import clips_of, in_time_order, samples_of
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.storage.evidence import Evidence

# The distance between two cepstra, averaged over 0.2 s. An MP3, AAC or Opus copy stays under 13, and other speech
# goes over 60.
_FARTHEST = 25
_SMOOTHING = FRAMES_PER_S // 5


class AudioCheck:
    """Compares a recording, in one pass, with the evidence of the utterances as they were first cut.

    Those are used since the descriptors of a merged utterance leave out the silence between its parts.
    """

    def __init__(self, blocks: Iterator[Floats], first_version: Iterable[Utterance], evidence: Evidence) -> None:
        self._unchecked = deque(in_time_order(first_version))
        self._clips = clips_of(blocks, [samples_of(each) for each in self._unchecked])
        self._evidence = evidence
        self._changed: list[tuple[int, int]] = []

    def test_of(self, utterance: Utterance) -> Callable[[], bool]:
        """A function that says whether the utterance's audio is unchanged. Ask, and call it, in the order spoken.

        This reads the evidence, and the function only the recording, so that the slow part can run on another thread.
        """
        start, end = samples_of(utterance)
        stored = []
        while self._unchecked and samples_of(self._unchecked[0])[0] < end:
            first = self._unchecked.popleft()
            stored.append((samples_of(first), self._evidence.descriptors(first.id)))

        def is_unchanged() -> bool:
            for (span, descriptors), clip in zip(stored, self._clips, strict=False):
                if descriptors is not None and not _sounds_the_same(clip, descriptors):
                    self._changed.append(span)
            self._changed = [span for span in self._changed if span[1] > start]
            return not any(span[0] < end for span in self._changed)

        return is_unchanged


def _sounds_the_same(clip: Floats, stored: Floats) -> bool:
    # The last utterance's stored audio can run a few frames past the recording's end.
    if not len(clip) or len(now := describe(clip)) < len(stored) - 4:
        return False
    count = min(len(now), len(stored))
    distances = np.linalg.norm(now[:count, CEPSTRA] - stored[:count, CEPSTRA], axis=1)
    return bool(np.convolve(distances, np.ones(_SMOOTHING) / _SMOOTHING).max() < _FARTHEST)
