"""All that follows from utterances: their roles, the fold, and corrections. It needs no audio and no Whisper."""

import math
from collections.abc import Iterable, Sequence

from asd_stream.models.score_model import ScoreModel
from asd_stream.streamer.estimates import Estimator
from asd_stream.streamer.events import Correction, Label, Relabelled, Roles, Utterance
from asd_stream.streamer.evidence import Evidence, VoicePrint
from asd_stream.streamer.fold import Fold
from asd_stream.streamer.labelling import Labeller
from asd_stream.streamer.log import Log
from asd_stream.streamer.profiles import Example
from asd_stream.streamer.schema import Event


class Analysis:
    """Appends to the log, and goes on from whatever the log and the evidence already hold."""

    def __init__(self, log: Log, evidence: Evidence, model: ScoreModel, examples: Sequence[Example] = ()) -> None:
        self._log, self._record, self._evidence = log, log.record, evidence
        self._labeller = Labeller(examples)
        self._fold = Fold(Estimator(model, evidence))
        self._clock_s = math.inf if self._record.ended else 0.0
        voices = evidence.voices()
        for utterance in self._record.utterances:
            if utterance.id in voices:
                self._labeller.add(utterance, voices[utterance.id])
        self._fold.revise(self._record.utterances, self._clock_s)

    def hear(self, utterance: Utterance, voice: VoicePrint) -> None:
        """Label and send the next utterance, whose own role is ignored."""
        self._evidence.put_voice(utterance.id, voice)
        self._labeller.add(utterance.model_copy(update={"role_confidence": 0}), voice)
        (*revised, label), roles = self._labeller.relabel(self._record)
        self._log.append(utterance.model_copy(update=label.model_dump()))
        if self._revise(revised, roles):
            self._refold()
        else:
            self._fold.step(self._record.by_id[utterance.id])
            self.estimate()

    def reword(self, utterance: Utterance) -> None:
        """Send an utterance again with new words. It keeps its role."""
        label = self._record.by_id[utterance.id].model_dump(include=set(Label.model_fields))
        self._log.append(utterance.model_copy(update=label))
        self._refold()

    def take(self, utterances: Iterable[Utterance], roles: Roles) -> None:
        """Send utterances whose roles a person gave, as in an imported transcript. `finish` comes next."""
        for event in (*utterances, roles):
            self._log.append(event)

    def advance(self, clock_s: float) -> None:
        """Every utterance that starts before this time has been heard."""
        self._clock_s = clock_s
        if self._fold.advance(clock_s):
            self.estimate()

    def correct(self, correction: Correction) -> None:
        self._log.append(correction)
        self._relabel()

    def finish(self) -> None:
        """Label every utterance again with the final prototypes, and give the final estimate."""
        self._clock_s = math.inf
        self._relabel()

    def estimate(self) -> None:
        """Send the estimate, if it has changed."""
        record, final = self._record, self._clock_s == math.inf
        estimate = self._fold.estimator.estimate(record.facts, record.roles, final=final, language=record.language)
        if not _same(estimate, self._record.estimate):
            self._log.append(estimate)

    def _relabel(self) -> None:
        self._revise(*self._labeller.relabel(self._record, thorough=True), thorough=True)
        self._refold()

    def _revise(self, labels: list[Label], roles: Roles | None, *, thorough: bool = False) -> bool:
        """Send what has changed. Returns whether an earlier utterance has a new role."""
        moved = any(label.role != self._record.by_id[label.id].role for label in labels)
        if labels:
            self._log.append(Relabelled(labels=tuple(labels)))
        if roles and not (_same if thorough else _much_the_same)(roles, self._record.roles):
            self._log.append(roles)
        return moved

    def _refold(self) -> None:
        self._fold.revise(self._record.utterances, self._clock_s)
        self.estimate()


def _same(new: Event, sent: Event | None) -> bool:
    return sent is not None and new == sent.model_copy(update={"seq": new.seq})


def _much_the_same(new: Roles, sent: Roles | None) -> bool:
    return (
        sent is not None
        and (new.voices, new.in_doubt, set(new.rests_on)) == (sent.voices, sent.in_doubt, set(sent.rests_on))
        and abs(new.confidence - sent.confidence) < 0.1
        and abs((new.voice_age or 0) - (sent.voice_age or 0)) < 0.5
    )
