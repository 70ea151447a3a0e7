"""All that follows from utterances: roles, measures, estimates and corrections. It needs no audio and no Whisper."""

import math
from collections.abc import Callable, Sequence

from asd_stream.models.score.model import ScoreModel
from asd_stream.streamer.conversation.turns import Exchange
from asd_stream.streamer.corrections.applying import Editor
from asd_stream.streamer.corrections.splices import with_pitch
from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.commands import Correction
from asd_stream.streamer.events.estimates import Course, Point
from asd_stream.streamer.events.transcript import Label, Relabelled, Roles, Utterance
from asd_stream.streamer.scoring.estimator import Estimator
from asd_stream.streamer.scoring.scope import FEWEST_EXCHANGES
from asd_stream.streamer.speakers.labelling import Labeller
from asd_stream.streamer.speakers.profiles import VoiceExample
from asd_stream.streamer.storage.evidence import Evidence, VoicePrint
from asd_stream.streamer.storage.log import Log

_COURSE_POINTS = 24
_BETWEEN_LOOKS = 8  # Exchanges scored between two looks for a waiting correction.


class Analysis:
    """Appends to the log, and goes on from whatever the log and the evidence already hold."""

    def __init__(
        self,
        log: Log,
        evidence: Evidence,
        model: ScoreModel,
        examples: Sequence[VoiceExample] = (),
        *,
        editor: Editor | None = None,
    ) -> None:
        self._log, self._state, self._evidence = log, log.state, evidence
        evidence.put_examples(examples)
        self.editor = editor or Editor(log, evidence)
        self._estimator = Estimator(model, evidence)
        self._scored: list[Exchange] = []
        self._labeller: Labeller | None = None

    def hear(self, utterance: Utterance, voice: VoicePrint) -> None:
        """Label and send the next utterance, whose own role is ignored."""
        labeller = self._current_labeller()
        self._evidence.put_voice(utterance.id, voice)
        labeller.add(utterance.model_copy(update={"role_confidence": 0}), voice)
        (*revised, label), roles = labeller.relabel(self._state)
        utterance = with_pitch(utterance, self._evidence.pitch(utterance.id))
        self._log.append(utterance.model_copy(update=dict(label)))
        if self._revise(revised, roles):
            self.editor.refold()
        else:
            self.editor.step(self._state.transcript.by_id[utterance.id])
        self.estimate()

    def reword(self, utterance: Utterance) -> None:
        """Send an utterance again with new words. It keeps its role, and a person's words are never replaced."""
        self.editor.reword({utterance.id: utterance.words})
        self.estimate()

    def advance(self, clock_s: float) -> None:
        """Every utterance that starts before this time has been heard."""
        self.editor.clock_s = clock_s
        if self.editor.fold.advance(clock_s):
            self.estimate()

    def correct(self, correction: Correction) -> None:
        self.amend(correction)
        self.catch_up()

    def amend(self, correction: Correction) -> None:
        """The quick part of `correct`: the text and the measures. `catch_up` comes next."""
        self.editor.correct(correction)
        if self._state.estimates.stale:
            self._labeller = None

    def catch_up(self, interrupted: Callable[[], bool] = bool) -> None:
        """Bring roles and estimates up to the corrections. If interrupted, the next call goes on from there."""
        if self._state.estimates.stale and not interrupted():
            self._relabel()
        while self._state.estimates.stale and not interrupted():
            if not self._score(_BETWEEN_LOOKS):
                self.estimate()

    def finish(self) -> None:
        """Label every utterance again with the final prototypes, and give the final estimate."""
        self.editor.clock_s = math.inf
        self._relabel()
        self.estimate()

    def estimate(self) -> None:
        """Send the estimate, if it has changed or a correction has made the last one stale."""
        self._score(len(self.editor.fold.exchanges))
        state, final = self._state, self.editor.clock_s == math.inf
        estimate = self._estimator.estimate(state.facts, state.roles, final=final, language=state.language)
        if state.estimates.stale or not _same(estimate, state.estimates.latest):
            if estimate.items and (state.estimates.stale or final):
                self._log.append(self._course())
            self._log.append(estimate)

    def _course(self) -> Course:
        last = len(self._scored)
        points = []
        for count in reversed(range(last, FEWEST_EXCHANGES - 1, -math.ceil(last / _COURSE_POINTS))):
            at_s, items = self._estimator.after(count)
            points.append(Point(exchanges=count, at_s=at_s, items=items))
        return Course(points=tuple(points))

    def _score(self, most: int) -> bool:
        """The estimator keeps its work up to the first exchange that differs. Returns whether it had any to do."""
        exchanges, kept = self.editor.fold.exchanges, 0
        for old, new in zip(self._scored, exchanges, strict=False):
            if old is not new and old.content != new.content:
                break
            kept += 1
        self._scored = exchanges[: kept + most]
        self._estimator.rewind(kept)
        self._estimator.step(self._scored[kept:])
        return len(self._scored) > kept

    def _current_labeller(self) -> Labeller:
        """Built anew after a correction, which may have changed the roles it last gave or the utterances themselves."""
        if self._labeller is None:
            self._labeller, voices = Labeller(self._evidence.examples()), self._evidence.voices()
            for utterance in self._state.transcript.by_id.values():
                if utterance.id in voices:
                    self._labeller.add(utterance, voices[utterance.id])
        return self._labeller

    def _relabel(self) -> None:
        self._revise(*self._current_labeller().relabel(self._state, thorough=True), thorough=True)
        self.editor.refold()

    def _revise(self, labels: list[Label], roles: Roles | None, *, thorough: bool = False) -> bool:
        """Send what has changed. Returns whether an earlier utterance has a new role."""
        moved = any(label.role != self._state.transcript.by_id[label.id].role for label in labels)
        if labels:
            self._log.append(Relabelled(labels=tuple(labels)))
        if roles and not (_same if thorough else _much_the_same)(roles, self._state.roles):
            self._log.append(roles)
        return moved


def _same(new: Event, sent: Event | None) -> bool:
    return sent is not None and new == sent.model_copy(update={"seq": new.seq})


def _much_the_same(new: Roles, sent: Roles | None) -> bool:
    return (
        sent is not None
        and (new.voices, new.in_doubt, set(new.rests_on)) == (sent.voices, sent.in_doubt, set(sent.rests_on))
        and abs(new.confidence - sent.confidence) < 0.1
        and abs((new.voice_age or 0) - (sent.voice_age or 0)) < 0.5
    )
