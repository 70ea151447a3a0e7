"""Give every line a role, and revise earlier ones as the prototypes and their roles change."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import softmax

from asd_stream.models.voice.calibration import Array, RoleCalibration
from asd_stream.streamer.events.base import ROLES, Role
from asd_stream.streamer.events.transcript import DOUBTFUL_ROLE, Label, Roles, Utterance
from asd_stream.streamer.speakers import statements
from asd_stream.streamer.speakers.hearing import Hearing
from asd_stream.streamer.speakers.profiles import VoiceExample
from asd_stream.streamer.speakers.prototypes import Prototypes, refined
from asd_stream.streamer.speakers.role_assignment import ADULT, CHILD, OTHER, SURE, RoleAssignment, assign_roles
from asd_stream.streamer.speakers.voice_print import VoicePrint
from asd_stream.streamer.state.session_state import SessionState

_LOOKS = 400  # With n utterances, all are relabelled only at every n / 400th, which keeps each one's cost flat.
_SWAP = np.eye(3)[[ADULT, CHILD, OTHER]]


class Labeller:
    """Gives each line a role: by which voice it sounds like, and which voice is taken for the child's.

    Both can change as the session goes on, so it returns revised labels for earlier lines too. It follows the state
    as utterances are added, and must be made anew after a correction.
    """

    def __init__(
        self,
        calibration: RoleCalibration,
        state: SessionState,
        voices: Mapping[int, VoicePrint],
        examples: Sequence[VoiceExample] = (),
    ) -> None:
        """`voices` are the prints of the utterances so far, by id, and `examples` the enrolled voices."""
        self._age, self._state, self.examples = calibration.age, state, examples
        self.hearing = Hearing(calibration.embedding)
        for id_, first in state.transcript.first_version.items():
            if id_ in voices:
                self.hearing.add(first, voices[id_], state.language, counts=state.timeline.counts(first))
        # For each line whose role is the machine's: its id, its row, and the role and confidence last given to it.
        self._lines = np.array([self._entry(line) for line in state.utterances if self._is_ours(line.id)]).reshape(
            -1, 4
        )
        self._named: tuple[Prototypes, Array, float] | None = None  # With their roles, and the confidence in those.
        self._looked_at = 0  # How many utterances there were when all were last labelled.

    def row_of(self, id_: int) -> int | None:
        """The row of the utterance that a line was made from, unless a redaction has erased its voice."""
        return self.hearing.rows.get(self._state.transcript.origin_of(id_))

    def add(self, utterance: Utterance, voice: VoicePrint) -> None:
        """Utterances come in the order spoken, each once, and before they are logged."""
        self.hearing.add(utterance, voice, self._state.language, counts=self._state.timeline.counts(utterance))
        self._lines = np.vstack([self._lines, [utterance.id, len(self.hearing.rows) - 1, OTHER, 0]])

    def relabel(
        self, *, thorough: bool = False, held: Mapping[int, Role] | None = None
    ) -> tuple[list[Label], Roles | None]:
        """The labels that have changed. Unless `thorough`, near ties and small changes of confidence wait.

        `held` are lines' roles, by id, that their voices must keep.
        """
        count = len(self.hearing.rows)
        if not count:
            return [], None
        if self._named and not thorough and 0 < count - self._looked_at < count // _LOOKS:
            return [self._label_newest(*self._named)], None
        self._looked_at = count
        shares, roles = self._shares(held, steady=not thorough)
        ids, rows, before = self._lines[:, :3].T.astype(int)
        shares, given, each = _with_doubt(shares, roles.confidence)[rows], self._lines[:, 3], np.arange(len(rows))
        best = shares.argmax(1)
        if not thorough:
            near_tie = shares[each, before] > shares.max(1) - 0.3 * (2 * roles.confidence - 1)
            best = np.where(near_tie & (given > 0), before, best)
        confidence = shares[each, best].round(2)
        changed = np.flatnonzero((best != before) | (np.abs(confidence - given) > (0.001 if thorough else 0.15)))
        self._lines[changed, 2:] = np.column_stack([best, confidence])[changed]
        return [Label(id=ids[at], role=ROLES[best[at]], role_confidence=confidence[at]) for at in changed], roles

    def _shares(self, held: Mapping[int, Role] | None, *, steady: bool) -> tuple[Array, Roles]:
        """(rows, 3): the probability of each role, were the voices named rightly."""
        hearing, decisions = self.hearing, self._state.decisions
        corrected, counts = hearing.located(decisions.corrected_roles), hearing.counts > 0
        voices = None if decisions.facts.channels else hearing.finder.find()
        if voices and len(voices.prototypes) == 1:
            voices = hearing.seeded(corrected, self.examples) or voices
        shares = hearing.without_strangers(voices) if voices else hearing.by_channel()
        pinned = None if held is None else 99 * statements.PERSON * statements.by_naming(shares, [self._by_row(held)])
        said = self._statements(shares, voices.prototypes if voices else None)
        assignment = assign_roles(shares[counts], hearing.traits, said, self._age, pinned)
        roles = self._steadied(shares, assignment) if steady else assignment.roles
        if voices and len(voices.prototypes) > 1:
            taught = {row: int(roles[:, role].argmax()) for row, role in corrected.items() if roles[:, role].any()}
            voices = refined(hearing.finder.speech, voices.shares, hearing.calibration, taught) if taught else voices
            shares = hearing.without_strangers(voices)
        self._named = (voices.prototypes, roles, assignment.confidence) if voices else None
        found = Roles(
            voices=max(1, int((shares[counts].sum(0) >= 0.5).sum())),
            confidence=round(assignment.confidence, 2),
            in_doubt=round(assignment.confidence, 2) < SURE,
            rests_on=assignment.rests_on,
            voice_age=assignment.voice_age and round(assignment.voice_age, 1),
        )
        return shares @ roles + np.outer(1 - shares.sum(1), np.eye(3)[OTHER]), found

    def _statements(self, shares: Array, prototypes: Prototypes | None) -> dict[str, Array]:
        hearing, decisions, person = self.hearing, self._state.decisions, statements.PERSON
        facts, first = decisions.facts, hearing.first_spoken
        corrected = hearing.located(decisions.corrected_roles)
        said = {
            statements.CORRECTED_LINES: statements.by_corrected_lines(shares * hearing.counts[:, None], corrected),
            statements.NAMED: 9 * person * statements.by_naming(shares, map(hearing.located, decisions.named_voices)),
        }
        if facts.channels:
            said[statements.CHANNELS] = 3 * person * np.eye(3)[list(map(ROLES.index, facts.channels))]
        if prototypes and self.examples:
            said[statements.ENROLLED] = statements.by_enrolment(prototypes, self.examples)
        if facts.first_speaker and first is not None:
            said[statements.FIRST_SPEAKER] = person * np.outer(
                shares[first], np.eye(3)[ROLES.index(facts.first_speaker)]
            )
        return said

    def _steadied(self, shares: Array, assignment: RoleAssignment) -> Array:
        """While it is a toss-up which voice is the child's, the two do not trade names with every utterance."""
        _, rows, before = self._lines[self._lines[:, 3] > 0, :3].T.astype(int)
        agreement = shares[rows].T @ np.eye(3)[before]
        swapped = assignment.roles @ _SWAP
        keeps = assignment.confidence < DOUBTFUL_ROLE and (agreement * (swapped - assignment.roles)).sum() > 0
        return np.asarray(swapped if keeps else assignment.roles)

    def _label_newest(self, prototypes: Prototypes, roles: Array, confidence: float) -> Label:
        speech = self.hearing.finder.speech
        voices = softmax(prototypes.log_odds(speech.embeddings[-1:], speech.seconds[-1:]), axis=1)
        shares = _with_doubt(voices @ roles, confidence)[0].round(2)
        self._lines[-1, 2:] = shares.argmax(), shares.max()
        return Label(id=int(self._lines[-1, 0]), role=ROLES[shares.argmax()], role_confidence=shares.max())

    def _is_ours(self, id_: int) -> bool:
        return self.row_of(id_) is not None and id_ not in self._state.decisions.corrected_roles

    def _entry(self, line: Utterance) -> list[float]:
        return [line.id, self.row_of(line.id) or 0, ROLES.index(line.role), line.role_confidence]

    def _by_row(self, roles: Mapping[int, Role]) -> dict[int, int]:
        return self.hearing.located({self._state.transcript.origin_of(id_): role for id_, role in roles.items()})


def _with_doubt(shares: Array, confidence: float) -> Array:
    """Mix in the chance that child and adult are the wrong way round. At 0.98 of it, they still differ in a toss-up."""
    return np.asarray(0.985 * (shares + 0.98 * (1 - confidence) * (shares @ _SWAP - shares)) + 0.005)
