"""What people have said of the roles, as log-odds for each of the session's voices and each role: (voices, 3)."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.special import softmax

from asd_stream.models.voice.calibration import Array
from asd_stream.streamer.events.base import ROLES
from asd_stream.streamer.speakers.profiles import VoiceExample
from asd_stream.streamer.speakers.prototypes import Prototypes, unit
from asd_stream.streamer.speakers.role_assignment import OTHER

PERSON = 24.0  # More than the audio can ever give.
ENROLLED, FIRST_SPEAKER, CHANNELS, NAMED = "an enrolled voice", "who speaks first", "a microphone each", "a correction"
CORRECTED_LINES = "corrected lines"
_MOST_FOR_A_LINE = 1.5
# A profile comes from another room, so the session's scatter says little of it. If no voice is this like it, its
# owner has probably not spoken yet.
_NOT_YET_HEARD, _PER_COSINE = 0.4, 20


def by_enrolment(prototypes: Prototypes, examples: Sequence[VoiceExample]) -> Array:
    log_odds = np.zeros((len(prototypes), 3))
    for index, role in enumerate(ROLES):
        if embeddings := [example.embedding for example in examples if example.role == role]:
            cosines = np.append(prototypes.vectors @ unit(np.sum(embeddings, 0)), _NOT_YET_HEARD)
            log_odds[:, index] = PERSON * softmax(_PER_COSINE * cosines)[:-1]
    return log_odds


def by_naming(shares: Array, statements: Iterable[Mapping[int, int]]) -> Array:
    """Each statement gives roles to some rows, and so to their voices. A later one overrules what it contradicts."""
    named = np.zeros((shares.shape[1], 3))
    for statement in statements:
        votes = shares[list(statement)].T @ np.eye(3)[list(statement.values())]
        for voice, role in enumerate(votes.argmax(1)):
            if votes[:, role].argmax() == voice and votes[voice, role] > 0.3:
                named[:, role] *= role == OTHER
                named[voice] = np.eye(3)[role]
    return named


def by_corrected_lines(shares: Array, corrected: Mapping[int, int]) -> Array:
    """One corrected line is usually an exception, so corrections rename a voice only when they cover much of it."""
    sure = shares > 0.95
    lines = sure[list(corrected)].T @ np.eye(3)[list(corrected.values())]
    return np.asarray(lines * line_log_odds(sure.sum(0))[:, None])


def line_log_odds(lines: Array | int) -> Array:
    """What one corrected line says of a voice that has this many."""
    return np.asarray(np.minimum(_MOST_FOR_A_LINE, 1.5 * PERSON / (np.asarray(lines) + 1)))
