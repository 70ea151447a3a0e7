"""Apply corrections to the transcript and send the measures. It needs no model, so it answers at once."""

import math
from collections.abc import Iterable, Mapping

from asd_stream.streamer.conversation.tracker import ConversationTracker
from asd_stream.streamer.corrections.splices import check, splice_of
from asd_stream.streamer.events.base import OPPOSITE
from asd_stream.streamer.events.commands import Correction, Edit, RolesSwapped, Undone
from asd_stream.streamer.events.measures import Measures
from asd_stream.streamer.events.transcript import Label, Relabelled, Utterance, Word
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.log import Log


class Editor:
    """Appends to the log, and goes on from whatever the log and the evidence already hold."""

    def __init__(self, log: Log, evidence: Evidence) -> None:
        self._log, self._state, self._evidence = log, log.state, evidence
        self.clock_s = math.inf if self._state.ended else 0.0
        self.fold = ConversationTracker()
        self._revise()

    def step(self, utterance: Utterance) -> None:
        """The record's newest utterance."""
        if self.fold.language == self._state.language:
            self.fold.step(utterance, self._state.timeline)
        else:
            self._revise()
        self._send(self.fold.latest_measures())

    def refold(self) -> None:
        self._revise()
        named = (name or None for _, name in self._state.timeline.activities)
        self._send(self.fold.measures(dict.fromkeys([None, *named])))

    def reword(self, heard: Mapping[int, tuple[Word, ...]]) -> None:
        """Send utterances again with the machine's new words, except where a person has typed them."""
        for id_, words in heard.items():
            if id_ in self._state.transcript.by_id and id_ not in self._state.decisions.edited:
                text, kind = "".join(word.text for word in words).strip(), "speech" if words else "vocalisation"
                self._log.append(
                    self._state.transcript.by_id[id_].model_copy(update={"text": text, "kind": kind, "words": words})
                )
        self.refold()

    def correct(self, correction: Correction) -> None:
        state = self._state
        check(correction, state)
        splice, swaps = None, isinstance(correction, RolesSwapped)
        if isinstance(correction, Edit):
            splice = splice_of(correction, len(self._log.lines), state, self._evidence)
        elif isinstance(correction, Undone):
            splice, swaps = state.corrections.undos[-1].splice, isinstance(state.corrections.standing[-1], RolesSwapped)
        with self._log.lock:
            self._log.append(correction)
            if splice:
                self._log.append(splice)
            if swaps:
                self._log.append(Relabelled(labels=tuple(map(_swapped, state.utterances))))
        self.refold()

    def _revise(self) -> None:
        if self.fold.language != self._state.language:  # It decides what is a filler.
            self.fold = ConversationTracker(self._state.language)
        self.fold.revise(self._state.utterances, self._state.timeline, self.clock_s)

    def _send(self, found: Iterable[Measures]) -> None:
        for new in found:
            sent = self._state.measures.get(new.activity)
            if not sent or (sent.child, sent.adult, sent.both) != (new.child, new.adult, new.both):
                self._log.append(new)


def _swapped(utterance: Utterance) -> Label:
    return Label(id=utterance.id, role=OPPOSITE[utterance.role], role_confidence=utterance.role_confidence)
