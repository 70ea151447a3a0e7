"""Give every utterance a role, and revise earlier ones as the prototypes and their roles change."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

import numpy as np
from scipy.special import expit, softmax

from asd_stream.models.voice.calibration import Array, RoleCalibration
from asd_stream.streamer.audio.balance import midpoint_db
from asd_stream.streamer.conversation.words import wording_of
from asd_stream.streamer.events.base import Role
from asd_stream.streamer.events.transcript import Label, Roles, Utterance
from asd_stream.streamer.speakers.profiles import VoiceExample
from asd_stream.streamer.speakers.prototypes import Prototypes, VoiceClusters, unit
from asd_stream.streamer.speakers.role_assignment import ADULT, CHILD, OTHER, Statement, Traits, assign_roles
from asd_stream.streamer.speakers.voice_print import VoicePrint
from asd_stream.streamer.state.corrections import Decisions

ROLES: tuple[Role, ...] = get_args(Role)
SURE = 0.8  # Under this confidence that child and adult are the right way round, the roles are in doubt.
_PERSON = 24.0  # The log-odds given to what a person says of the roles: more than the audio can ever give.
_ANSWERED = 0.7  # How often a question is followed by the other voice.
_LOOKS = 400  # With n utterances, all are relabelled only at every n / 400th, which keeps each one's cost flat.
# The table's columns. The embedding takes all from the last on.
_START, _SECONDS, _CLEAN, _AGE, _OCTAVES, _QUESTION, _BALANCE, _EMBEDDING = range(8)


class Labeller:
    """Gives each utterance a role: by which voice it sounds like, and which voice is taken for the child's.

    Both can change as the session goes on, so it returns revised labels for earlier utterances too.
    """

    def __init__(self, calibration: RoleCalibration, examples: Sequence[VoiceExample] = ()) -> None:
        """`examples` are the enrolled voices."""
        self._embedding, self._age, self._examples = calibration.embedding, calibration.age, examples
        self._voices = VoiceClusters(self._embedding)
        self._rows: dict[int, int] = {}  # Each utterance's row in the table, by its id.
        self._table: Array = np.zeros((0, 0))
        self._given: Array = np.zeros((0, 2))  # The role and confidence last returned for each.
        # The prototypes of child, adult and others, and the confidence that the first two are the right way round.
        self._named: tuple[Prototypes, float] | None = None
        self._columns = [CHILD, ADULT, OTHER]
        self._looked_at = 0  # How many utterances there were when all were last labelled.

    def add(self, utterance: Utterance, voice: VoicePrint, language: str | None) -> None:
        """Utterances come in the order spoken, each once."""
        if voice.clean:
            self._voices.learn(voice.embedding, voice.voiced_s)
        octaves = np.log2(voice.pitch_hz / 200) if voice.pitch_hz else np.nan
        question = wording_of(utterance, language).questions > 0
        values = [
            utterance.start_s or 0,
            voice.voiced_s,
            voice.clean,
            voice.age,
            octaves,
            question,
            voice.balance_db or 0,
        ]
        row = len(self._rows)
        if row == len(self._table):
            self._table = np.resize(self._table, (2 * row + 64, _EMBEDDING + len(voice.embedding)))
            self._given = np.resize(self._given, (len(self._table), 2))
        self._table[row] = np.concatenate([values, voice.embedding])
        self._given[row] = ROLES.index(utterance.role), utterance.role_confidence
        self._rows[utterance.id] = row

    def relabel(self, decisions: Decisions, *, thorough: bool = False) -> tuple[list[Label], Roles | None]:
        """The labels that have changed. Unless `thorough`, near ties and small changes of confidence wait."""
        if not self._rows:
            return [], None
        table, given = self._table[: len(self._rows)], self._given[: len(self._rows)]
        if self._named and not thorough and 0 < len(table) - self._looked_at < len(table) // _LOOKS:
            return [self._label_newest(*self._named)], None
        channels, self._looked_at = decisions.facts.channels, len(table)
        shares, roles = _by_channel(table, channels) if channels else self._by_voice(table, decisions)
        held = given[:, 0].astype(int)
        swapped, rows = shares[:, [ADULT, CHILD, OTHER]], np.flatnonzero(given[:, 1] > 0)
        # While it is in doubt which voice is the child's, the two do not trade names with every utterance.
        steadied = roles.in_doubt and not thorough and (swapped - shares)[rows, held[rows]].sum() > 0
        self._columns = [ADULT, CHILD, OTHER] if steadied else [CHILD, ADULT, OTHER]
        shares = shares[:, self._columns]
        for row, role in self._located(decisions.corrected_roles):
            shares[row] = np.eye(3)[role]
        best = shares.argmax(1)
        if not thorough:
            near_tie = shares[np.arange(len(shares)), held] > shares.max(1) - 0.3 * (2 * roles.confidence - 1)
            best = np.where(near_tie & (given[:, 1] > 0), held, best)
        confidence = shares[np.arange(len(shares)), best].round(2)
        changed = np.flatnonzero((best != held) | (np.abs(confidence - given[:, 1]) > (0.001 if thorough else 0.15)))
        given[changed] = np.stack([best, confidence], 1)[changed]
        ids = list(self._rows)
        return [Label(id=ids[row], role=ROLES[best[row]], role_confidence=confidence[row]) for row in changed], roles

    def _label_newest(self, prototypes: Prototypes, confidence: float) -> Label:
        id_, row = next(reversed(self._rows.items()))
        voices = prototypes.posterior(self._table[[row], _EMBEDDING:], self._table[[row], _SECONDS])
        shares = _as_roles(voices, confidence)[0, self._columns].round(2)
        self._given[row] = shares.argmax(), shares.max()
        return Label(id=id_, role=ROLES[shares.argmax()], role_confidence=shares.max())

    def _by_voice(self, table: Array, decisions: Decisions) -> tuple[Array, Roles]:
        """(utterances, 3): the probability of each role."""
        embeddings, seconds = table[:, _EMBEDDING:], table[:, _SECONDS]
        corrected = list(self._located(decisions.corrected_roles))
        prototypes = self._prototypes(table, corrected)
        shares = prototypes.posterior(embeddings, seconds)
        traits = Traits(
            table[:, _START], seconds * table[:, _CLEAN], table[:, _AGE], table[:, _OCTAVES], table[:, _QUESTION]
        )
        assignment = assign_roles(shares, traits, list(self._statements(decisions, prototypes, shares)), self._age)
        shares, self._named = shares[:, assignment.order], None
        if len(prototypes) >= 2:
            vectors, weight = prototypes.vectors[assignment.order], self._embedding.weight
            for role in (CHILD, ADULT):  # A corrected utterance pulls as hard as several that were only guessed.
                rows = [row for row, said in corrected if said == role]
                pull = 3 * weight(seconds[rows]) @ embeddings[rows]
                vectors[role] = unit(vectors[role] * (1 + weight(seconds) @ shares[:, role]) + pull)
            self._named = Prototypes(vectors, self._embedding), assignment.confidence
            shares = self._named[0].posterior(embeddings, seconds)
        roles = Roles(
            voices=max(1, len(prototypes)),
            confidence=round(assignment.confidence, 2),
            in_doubt=assignment.confidence < SURE,
            rests_on=assignment.rests_on,
            voice_age=assignment.voice_age and round(assignment.voice_age, 1),
        )
        return _as_roles(shares, assignment.confidence), roles

    def _prototypes(self, table: Array, corrected: list[tuple[int, int]]) -> Prototypes:
        """The session's voices. If clustering finds only one, try a person's labels, then turn-taking, for a second."""
        prototypes = self._voices.prototypes()
        if len(prototypes) >= 2:
            return prototypes
        taught = [(table[row, _EMBEDDING:], role) for row, role in corrected]
        taught += [(example.embedding, ROLES.index(example.role)) for example in self._examples]
        seeds = [[embedding for embedding, said in taught if said == role] for role in (CHILD, ADULT)]
        if all(seeds):
            return self._voices.prototypes(unit(np.stack([np.sum(each, 0) for each in seeds])))
        halves = self._voices.halves()
        return halves[0] if halves and _in_dialogue(table, *halves) else prototypes

    def _statements(self, decisions: Decisions, prototypes: Prototypes, shares: Array) -> Iterator[Statement]:
        """What people have said of the roles. Each later statement outweighs those before it."""
        voices = shares.shape[1]
        if self._examples and len(prototypes):
            log_odds = np.zeros((voices, 3))
            for index, role in enumerate(ROLES):
                if embeddings := [example.embedding for example in self._examples if example.role == role]:
                    # The last column stands for somebody who has not spoken yet.
                    cosines = np.append(
                        prototypes.vectors @ unit(np.sum(embeddings, 0)), self._embedding.enrolled_absent
                    )
                    log_odds[: len(prototypes) + (voices > len(prototypes)), index] = (
                        _PERSON * softmax(self._embedding.enrolled_sharpness * cosines)[:voices]
                    )
            yield Statement("an enrolled voice", log_odds)
        if (first := decisions.facts.first_speaker) and (
            clean := np.flatnonzero(self._table[: len(shares), _CLEAN])
        ).size:
            yield Statement("who speaks first", _PERSON * _votes(shares, [(int(clean[0]), ROLES.index(first))]))
        # One corrected line is usually an exception, so corrections rename a voice only when they cover much of it.
        corrected = np.zeros((len(shares), 3))
        for row, said in self._located(decisions.corrected_roles):
            corrected[row, said] = 1
        sure = shares > 0.95
        yield Statement("a correction", 1.5 * _PERSON * (sure.T @ corrected) / (sure.sum(0)[:, None] + 1))
        for rank, named in enumerate(decisions.named_voices[-5:]):
            yield Statement("a correction", _PERSON * 4 ** (rank + 1) * _votes(shares, list(self._located(named))))

    def _located(self, roles: Mapping[int, Role]) -> Iterator[tuple[int, int]]:
        """Each as its utterance's row and its role's column."""
        return ((self._rows[id_], ROLES.index(role)) for id_, role in roles.items() if id_ in self._rows)


def _as_roles(voices: Array, confidence: float) -> Array:
    """From the probabilities of the voices, the child's and the examiner's first, to those of the three roles."""
    shares = np.column_stack([voices[:, :OTHER], voices[:, OTHER:].sum(1)])
    # Mix in the chance that the two are the wrong way round. At 0.98 of it, they still differ at a confidence of 0.5.
    shares[:, :OTHER] += 0.98 * (1 - confidence) * (shares[:, [ADULT, CHILD]] - shares[:, :OTHER])
    return 0.985 * shares + 0.005


def _in_dialogue(table: Array, halves: Prototypes, likeness: float) -> bool:
    """Whether the halves answer each other's questions, as two people do and one person's two tones do not."""
    changes = np.diff((table[:, _EMBEDDING:] @ halves.vectors.T).argmax(1)) != 0
    by_chance = np.clip(changes.mean(), 0.2, _ANSWERED)
    answered = changes[table[:-1, _QUESTION] > 0]
    log_odds = np.log(np.where(answered, _ANSWERED / by_chance, (1 - _ANSWERED) / (1 - by_chance))).sum()
    needed = 50 * max(0, likeness - halves.calibration.dialogue_from)
    return bool(len(answered) >= 3 and likeness < halves.calibration.dialogue_until and log_odds > needed)


def _votes(shares: Array, said: list[tuple[int, int]]) -> Array:
    """(voices, 3): for each role that was named, the voices of the utterances named so."""
    votes = np.zeros((shares.shape[1], 3))
    for row, role in said:
        votes[:, role] += shares[row]
    return np.asarray(votes / (votes.sum(0) + 1e-9))


def _by_channel(table: Array, channels: tuple[Role, ...]) -> tuple[Array, Roles]:
    balances = table[:, _BALANCE]
    first = expit((balances - midpoint_db(balances[table[:, _CLEAN] > 0].tolist())) / 1.5)
    shares = np.zeros((len(table), 3))
    shares[:, ROLES.index(channels[0])], shares[:, ROLES.index(channels[1])] = first, 1 - first
    voices = max(1, int((shares > 0.9).any(0).sum()))
    return 0.985 * shares + 0.005, Roles(voices=voices, confidence=1, in_doubt=False, rests_on=("a microphone each",))
