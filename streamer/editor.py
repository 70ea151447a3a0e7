"""Apply corrections to the transcript and send the measures. It needs no model, so it answers at once."""

import math
from collections.abc import Iterable

from asd_stream.streamer.edits import check, splice_of
from asd_stream.streamer.events import (
    Correction,
    Edit,
    Label,
    Measures,
    Relabelled,
    RolesSwapped,
    Undone,
    Utterance,
)
from asd_stream.streamer.evidence import Evidence
from asd_stream.streamer.fold import Fold
from asd_stream.streamer.log import Log
from asd_stream.streamer.schema import OPPOSITE


class Editor:
    """Appends to the log, and goes on from whatever the log and the evidence already hold."""

    def __init__(self, log: Log, evidence: Evidence) -> None:
        self._log, self._record, self._evidence = log, log.record, evidence
        self.clock_s = math.inf if self._record.ended else 0.0
        self.fold = Fold()
        self.fold.revise(self._record.utterances, self._record.marks, self.clock_s)

    def step(self, utterance: Utterance) -> None:
        """The record's newest utterance."""
        self.fold.step(utterance, self._record.marks)
        self._send(self.fold.latest_measures())

    def refold(self) -> None:
        record = self._record
        self.fold.revise(record.utterances, record.marks, self.clock_s)
        named = (name or None for _, name in record.marks.activities)
        self._send(self.fold.measures(dict.fromkeys([None, *named])))

    def correct(self, correction: Correction) -> None:
        record = self._record
        check(correction, record)
        splice, swaps = None, isinstance(correction, RolesSwapped)
        if isinstance(correction, Edit):
            splice = splice_of(correction, len(self._log.lines), record, self._evidence)
        elif isinstance(correction, Undone):
            splice, swaps = record.undos[-1].splice, isinstance(record.corrections[-1], RolesSwapped)
        with self._log.lock:
            self._log.append(correction)
            if splice:
                self._log.append(splice)
            if swaps:
                self._log.append(Relabelled(labels=tuple(map(_swapped, record.utterances))))
        self.refold()

    def _send(self, found: Iterable[Measures]) -> None:
        for new in found:
            sent = self._record.measures.get(new.activity)
            if not sent or (sent.child, sent.adult, sent.both) != (new.child, new.adult, new.both):
                self._log.append(new)


def _swapped(utterance: Utterance) -> Label:
    return Label(id=utterance.id, role=OPPOSITE[utterance.role], role_confidence=utterance.role_confidence)
