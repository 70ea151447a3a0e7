"""Roles after a session has ended. They then stand as they are, and only a statement about roles renames a voice."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from asd_stream.models.voice.calibration import Array
from asd_stream.streamer.conversation.timeline import Timeline
from asd_stream.streamer.events.base import OPPOSITE, ROLES, Role
from asd_stream.streamer.events.transcript import Label, Roles, Utterance
from asd_stream.streamer.speakers import statements
from asd_stream.streamer.speakers.labelling import Labeller
from asd_stream.streamer.speakers.prototypes import refined
from asd_stream.streamer.speakers.role_assignment import SURE
from asd_stream.streamer.state.session_state import SessionState

_MAIN: tuple[Role, Role] = ("child", "adult")
_GUESSES = {"voice age", "pitch", "who asks the questions", statements.CORRECTED_LINES}  # Other grounds are people's.
_MOST_CONFIDENT = 0.995

Revision = tuple[list[Label], Roles | None]


class Reviser:
    """Works out what one correction does to the other lines' roles. It is asked once the correction is logged."""

    def __init__(self, state: SessionState, labeller: Callable[[], Labeller]) -> None:
        """The labeller is slow to make, and most statements do not need it."""
        self._state, self._make_labeller = state, labeller
        self._roles = state.roles or Roles(voices=2, confidence=1, in_doubt=False, rests_on=())
        # A person gave each of the other lines its role.
        self._lines = [line for line in state.utterances if line.id not in state.decisions.corrected_roles]

    @cached_property
    def _labeller(self) -> Labeller:
        return self._make_labeller()

    def swapped(self) -> Revision:
        return self._renamed({line.id: OPPOSITE[line.role] for line in self._lines}, 1, statements.NAMED)

    def voice_named(self, line: Utterance, role: Role, *, was_corrected: bool) -> Revision:
        """`line` is as it stood before. Its voice takes the role, and whoever had that role takes the voice's."""
        others = [each for each in self._lines if each.id != line.id]
        before = self._sounds_like(line) if was_corrected else line.role
        voice = {each.id for each in others if each.role == before}
        if "other" in (before, role) and before != role:  # The lines of one role may then be several people's.
            voice = self._same_voice(line, voice)
        moved: dict[int, Role] = dict.fromkeys(voice, role)
        if role != "other" or all(each.id in voice for each in others if each.role == before):
            moved |= {each.id: before for each in others if each.role == role}
        names_one = "child" in (before, role) or role == "adult"
        return self._renamed(moved, 1 if names_one and role != "other" else self._roles.confidence, statements.NAMED)

    def line_corrected(self, line: Utterance, role: Role) -> Revision:
        """`line` is as it stood before. It teaches the prototypes, and says a little about its voice's role."""
        if self._state.facts.channels or line.id not in self._labeller.hearing.rows:
            return [], None
        hearing, corrected = (
            self._labeller.hearing,
            self._labeller.hearing.located(self._state.decisions.corrected_roles),
        )
        row = hearing.rows[line.id]
        if self._roles.voices == 1 and (two := hearing.seeded(corrected, self._labeller.examples)):
            roles = self._roles.model_copy(
                update={"voices": 2, "confidence": 1, "in_doubt": False, "rests_on": (statements.NAMED,)}
            )
            return self._moved(two.shares, lambda _: True), roles
        before = self._by_role({at: said for at, said in corrected.items() if at != row})
        voice = ROLES[before[row].argmax()]
        if before[row].max() > 0.95 and {voice, role} <= set(_MAIN) and _GUESSES.issuperset(self._roles.rests_on):
            weight = float(statements.line_log_odds(sum(each.role == voice for each in self._lines)))
            lead = logit(min(_MOST_CONFIDENT, self._roles.confidence)) + (weight if role == voice else -weight)
            if lead < 0 or self._roles.in_doubt:
                flipped = {each.id: OPPOSITE[each.role] for each in self._lines if lead < 0}
                return self._renamed(flipped, float(expit(abs(lead))), statements.CORRECTED_LINES)
        after = self._by_role(corrected)
        return self._moved(after, lambda at: after[at].argmax() != before[at].argmax()), None

    def recounted(self, before: Mapping[int, Utterance], timeline: Timeline) -> Revision:
        """After other speech has come to count, or has ceased to. The lines and the timeline are as they stood.

        The child and the examiner keep their lines. But a role whose speech is now left out goes to another voice.
        """
        counts = self._state.timeline.counts
        standing = [
            line for line in self._lines if before.get(line.id) is line and timeline.counts(line) and counts(line)
        ]
        tally = Counter(line.role for line in standing)
        held = {
            line.id: line.role for line in standing if line.role in _MAIN and 2 * tally[line.role] >= tally["other"]
        }
        vacant = set(_MAIN) - set(held.values())
        unsettled = {line.id for line in self._lines if counts(line)} - {line.id for line in standing}
        if not (vacant or unsettled):
            return [], None
        pinned = held or {line.id: line.role for line in self._lines if before.get(line.id) is line}
        labels, roles = self._labeller.relabel(thorough=True, held=pinned)
        by_id = self._state.transcript.by_id
        if vacant and held and roles and roles.voices > 1:
            moves = any(each.role != by_id[each.id].role for each in labels if counts(by_id[each.id]))
            return (labels, roles) if moves else ([], None)
        return [each for each in labels if each.id in unsettled], None

    def _renamed(self, moved: Mapping[int, Role], confidence: float, source: str) -> Revision:
        """A line's confidence holds the doubt about the two roles, so it changes with that."""
        labels, doubt, before = [], 0.98 * (1 - confidence), 0.98 * (1 - self._roles.confidence)
        for line in self._lines:
            role, sure = moved.get(line.id, line.role), line.role_confidence
            if line.role in _MAIN and sure < 1:
                sure = (
                    round(min(0.99, 0.5 + (sure - 0.5) * (1 - 2 * doubt) / (1 - 2 * before)), 2) if sure > 0.5 else sure
                )
            if (role, sure) != (line.role, line.role_confidence):
                labels.append(Label(id=line.id, role=role, role_confidence=sure))
        renamed = any(line.role != moved.get(line.id, line.role) for line in self._lines)
        roles = Roles(
            voices=self._roles.voices,
            confidence=round(confidence, 2),
            in_doubt=round(confidence, 2) < SURE,
            rests_on=(source,) if renamed else tuple(dict.fromkeys((source, *self._roles.rests_on))),
            voice_age=None if renamed else self._roles.voice_age,
        )
        return labels, roles

    def _by_role(self, corrected: Mapping[int, int]) -> Array:
        """(rows, 3), by a prototype for each role, made of the lines that now have it."""
        hearing = self._labeller.hearing
        shares = np.zeros((len(hearing.rows), 3))
        for row, role in hearing.located({line.id: line.role for line in self._lines}).items():
            shares[row, role] = 1
        # Speech that is left out teaches a role only if that has no other.
        speech = replace(hearing.finder.speech, weights=hearing.finder.speech.weights + 1e-3)
        return refined(speech, shares, hearing.calibration, corrected).shares

    def _moved(self, shares: Array, may_move: Callable[[int], bool]) -> list[Label]:
        rows = ((line, self._labeller.row_of(line.id)) for line in self._lines if self._state.timeline.counts(line))
        return [
            Label(id=line.id, role=role, role_confidence=round(min(shares[row].max(), self._roles.confidence, 0.99), 2))
            for line, row in rows
            if row is not None and may_move(row) and (role := ROLES[shares[row].argmax()]) != line.role
        ]

    def _sounds_like(self, line: Utterance) -> Role:
        """The role that a corrected line's voice has."""
        if (row := self._labeller.row_of(line.id)) is None:
            return line.role
        return ROLES[int(self._by_role({})[row].argmax())]

    def _same_voice(self, line: Utterance, ids: set[int]) -> set[int]:
        labeller = self._labeller
        if (row := labeller.row_of(line.id)) is None or self._state.facts.channels:
            return ids
        voices = labeller.hearing.finder.find().shares.argmax(1)
        return {id_ for id_ in ids if (at := labeller.row_of(id_)) is None or voices[at] == voices[row]}
