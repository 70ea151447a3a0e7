"""Find where the speaker changes inside a stretch of speech that has no pause."""

from collections import deque
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from asd_stream.models.voice.calibration import Array, EmbeddingCalibration, SegmentingCalibration, Signs
from asd_stream.streamer.audio.balance import midpoint_db
from asd_stream.streamer.segmenting.activity import Activity, FrameSpan
from asd_stream.streamer.segmenting.open_speech import OpenSpeech
from asd_stream.streamer.segmenting.segment import Segment
from asd_stream.streamer.speakers.clustering import VoiceFinder
from asd_stream.streamer.speakers.prototypes import Prototypes

# All in frames of 32 ms.
_SIDE = 94  # Compared on each side of a possible change.
_NEAR = 31  # The same for pyannote, which needs less and places a change more exactly.
_SHORTEST = 8  # The speech that each side needs.
_LOOK_BACK = 80  # How much of speech that goes on is searched, unless pyannote is asked.
_LOOK_EVERY = 140  # pyannote is asked this often, in case the two voices sound alike to the embedder.
_MISS_COSTS = 2  # This many needless cuts: a miss gives words to the wrong person, and a cut only parts a sentence.


class ChangeDetector(Protocol):
    """Finds a change of speaker, by what it has learned of the session so far."""

    def find(self, stretch: OpenSpeech, *, whole: bool) -> int | None:
        """The frame of the likeliest change, if there probably is one. Unless `whole`, the speech is still going on."""

    def learn(self, segment: Segment) -> None: ...


def possible_cuts(stretch: OpenSpeech, earliest: int = 0) -> list[int]:
    """Every other frame that has enough speech on both sides."""
    before = np.concatenate([[0], stretch.sounding().cumsum()])
    frames = range(max(0, earliest), len(stretch.frames), 2)
    return [at for at in frames if _SHORTEST <= before[at] <= before[-1] - _SHORTEST]


def _sides(stretch: OpenSpeech, cuts: Sequence[int], width: int = _SIDE) -> list[FrameSpan]:
    return [(max(0, at - width), at) for at in cuts] + [(at, min(len(stretch.frames), at + width)) for at in cuts]


class VoiceChanges:
    """Finds changes by the sound of the two sides, and by where pyannote hears another speaker."""

    def __init__(self, calibration: SegmentingCalibration, embedding: EmbeddingCalibration, activity: Activity) -> None:
        self._calibration, self._embedding, self._activity = calibration, embedding, activity
        self._voices = VoiceFinder(embedding)
        self._prototypes: Prototypes | None = None
        self._found_at = 0  # How many segments there were when the prototypes were found.

    def find(self, stretch: OpenSpeech, *, whole: bool) -> int | None:
        length = len(stretch.frames)
        if not whole and min(length, self._activity.unseen) < _LOOK_EVERY:
            cuts = possible_cuts(stretch, length - _LOOK_BACK)
            if not cuts or not _likely(self._calibration.change_by_voice.log_odds(self.signs(stretch, cuts))):
                return None
        if not (cuts := possible_cuts(stretch)):
            return None
        self._activity.look(stretch.start + length)
        log_odds = self._calibration.change.log_odds(self.all_signs(stretch, cuts))
        return cuts[int(log_odds.argmax())] if _likely(log_odds) else None

    def signs(self, stretch: OpenSpeech, cuts: Sequence[int]) -> Signs:
        """What the embedder and the level say of a change at each of these frames."""
        heard, seconds = stretch.hear(_sides(stretch, cuts))
        before, after = np.split(heard.embeddings, 2)
        distances = 1 - (before * after).sum(1)
        scatter = self._prototypes.scatter if self._prototypes else self._embedding.usual_scatter
        by_chance = scatter * np.add(*np.split(1 / self._embedding.weight(seconds), 2))
        fits = np.zeros(len(cuts))
        if self._prototypes and len(self._prototypes) > 1:
            first, second = np.split(self._prototypes.log_odds(heard.embeddings, seconds), 2)
            pairs, same = first[:, :, None] + second[:, None], np.eye(len(self._prototypes), dtype=bool)
            fits = np.logaddexp.reduce(pairs[:, ~same], axis=1) - np.logaddexp.reduce(pairs[:, same], axis=1)
        return {
            "unlike": distances / by_chance,
            "distance": distances,
            "prototypes": np.arcsinh(fits),
            "dip": stretch.dips()[cuts],
            "length": np.log(np.minimum(*np.split(seconds, 2))),
        }

    def all_signs(self, stretch: OpenSpeech, cuts: Sequence[int]) -> Signs:
        spans = [(stretch.start + start, stretch.start + end) for start, end in _sides(stretch, cuts, _NEAR)]
        differences = self._activity.differences(spans[: len(cuts)], spans[len(cuts) :])
        return {**self.signs(stretch, cuts), "pyannote": differences}

    def learn(self, segment: Segment) -> None:
        assert segment.impressions
        embedding, ordinary = segment.impressions.embeddings[0], not (segment.wordless or segment.faint)
        self._voices.add(embedding, segment.voiced_s, segment.links, teaches=segment.alone, ordinary=ordinary)
        if len(self._voices) > 1.1 * self._found_at:
            self._prototypes, self._found_at = self._voices.find().prototypes, len(self._voices)


def _likely(log_odds: Array) -> bool:
    """Whether a change at any of the points is likely enough to cut."""
    return bool(np.logaddexp.reduce(log_odds) > -np.log(_MISS_COSTS))


class ChannelChanges:
    """Finds changes by which microphone is louder. Each hears both people, but its own the most."""

    def __init__(self) -> None:
        self._balances: deque[float] = deque(maxlen=500)

    def find(self, stretch: OpenSpeech, *, whole: bool) -> int | None:
        if not (cuts := possible_cuts(stretch)):
            return None
        votes = np.tanh((stretch.balances_db() - midpoint_db(self._balances)) / 4) * stretch.sounding()
        before, after = np.split(np.array([votes[start:end].sum() for start, end in _sides(stretch, cuts)]), 2)
        # Twice the frames that the quieter side clearly gives to the other microphone.
        opposed = np.abs(before - after) - np.abs(before + after)
        best = int((opposed + 4 * stretch.dips()[cuts]).argmax())
        return cuts[best] if opposed[best] > _SHORTEST else None

    def learn(self, segment: Segment) -> None:
        if segment.alone and not segment.wordless:
            self._balances.append(segment.balance_db or 0)
