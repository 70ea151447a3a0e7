"""A session's utterances as they were first cut, and the voices among them."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from asd_stream.models.voice.calibration import Array, EmbeddingCalibration
from asd_stream.streamer.audio.balance import midpoint_db
from asd_stream.streamer.conversation.words import wording_of
from asd_stream.streamer.events.base import ROLES, Role
from asd_stream.streamer.events.transcript import Utterance
from asd_stream.streamer.speakers.clustering import VoiceFinder
from asd_stream.streamer.speakers.profiles import VoiceExample
from asd_stream.streamer.speakers.prototypes import Voices, refined, unit
from asd_stream.streamer.speakers.role_assignment import ADULT, CHILD, Traits
from asd_stream.streamer.speakers.voice_print import VoicePrint

SHORTEST_S = 0.6  # The least speech whose voice a person's word is tied to by default.
_START, _SECONDS, _AGE, _QUESTION, _COUNTS, _WORDED, _BALANCE = range(7)  # The table's columns.


class Hearing:
    """Has a row for each utterance of the first version that has a voice print.

    Editing, splitting, merging and deleting lines change nothing here, so they cannot change who is who.
    """

    def __init__(self, calibration: EmbeddingCalibration) -> None:
        self.calibration, self.finder = calibration, VoiceFinder(calibration)
        self.rows: dict[int, int] = {}
        """By utterance id."""
        self._table: Array = np.zeros((0, _BALANCE + 1))

    def add(self, utterance: Utterance, voice: VoicePrint, language: str | None, *, counts: bool) -> None:
        """In the order spoken. Speech that is left out, and so does not count, decides nothing."""
        row, worded = len(self.rows), voice.clean and utterance.kind == "speech"
        # After a redacted utterance, the links would point at the wrong rows.
        links = [link * (self.rows.get(utterance.id - lag) == row - lag) for lag, link in enumerate(voice.links, 1)]
        ordinary = worded and voice.pitch_hz is not None
        self.finder.add(
            voice.embedding, voice.voiced_s, links, teaches=voice.clean and counts, ordinary=ordinary, age=voice.age
        )
        if row == len(self._table):
            self._table = np.resize(self._table, (2 * row + 64, _BALANCE + 1))
        asks, seconds = wording_of(utterance, language).questions > 0, voice.voiced_s * voice.clean
        self._table[row] = utterance.start_s or 0, seconds, voice.age, asks, counts, worded, voice.balance_db or 0
        self.rows[utterance.id] = row

    @property
    def counts(self) -> Array:
        return self._column(_COUNTS)

    @property
    def traits(self) -> Traits:
        """Of the rows that count."""
        return Traits(*(self._column(at)[self.counts > 0] for at in (_START, _SECONDS, _AGE, _QUESTION)))

    @property
    def first_spoken(self) -> int | None:
        """The first row with words, and enough of them to know the voice by."""
        rows = np.flatnonzero(self._column(_WORDED) * (self._column(_SECONDS) >= SHORTEST_S))
        return int(rows[0]) if len(rows) else None

    def located(self, roles: Mapping[int, Role]) -> dict[int, int]:
        """From roles by utterance id to their columns by row."""
        return {self.rows[id_]: ROLES.index(role) for id_, role in roles.items() if id_ in self.rows}

    def seeded(self, corrected: Mapping[int, int], examples: Sequence[VoiceExample]) -> Voices | None:
        """Two voices grown from what people have labelled, the child's first, if there is something of each."""
        speech = self.finder.speech
        taught = [(speech.embeddings[row], role) for row, role in corrected.items()]
        taught += [(example.embedding, ROLES.index(example.role)) for example in examples]
        seeds = [[embedding for embedding, said in taught if said == role] for role in (CHILD, ADULT)]
        if not all(seeds):
            return None
        nearest = (speech.embeddings @ unit(np.stack([np.sum(each, 0) for each in seeds])).T).argmax(1)
        fixed = {row: role for row, role in corrected.items() if role in (CHILD, ADULT)}
        return refined(speech, np.eye(2)[nearest], self.calibration, fixed) if 0 < nearest.mean() < 1 else None

    def without_strangers(self, voices: Voices) -> Array:
        """The shares, less left-out speech that is like none of the voices: a parent's, say, or a television's."""
        speech, scale = self.finder.speech, self.calibration
        nearest = voices.prototypes.distances(speech.embeddings, speech.seconds).min(1)
        known = expit(scale.sharpness * (scale.stranger - nearest))
        return np.asarray(voices.shares * np.maximum(self.counts, known)[:, None])

    def by_channel(self) -> Array:
        """(rows, 2): the probability that each was said into each microphone."""
        balances = self._column(_BALANCE)
        first = expit((balances - midpoint_db(balances[self._column(_WORDED) > 0].tolist())) / 1.5)
        return np.column_stack([first, 1 - first])

    def _column(self, at: int) -> Array:
        return self._table[: len(self.rows), at]
