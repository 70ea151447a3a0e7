"""The pipeline's second half: from utterances to roles, measures and estimates. It needs no audio."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from asd_stream.models.voice.calibration import BUNDLED_ROLES, RoleCalibration
from asd_stream.streamer.conversation.pitch import with_pitch
from asd_stream.streamer.conversation.tracker import ConversationTracker
from asd_stream.streamer.conversation.words import main_language
from asd_stream.streamer.corrections.applying import apply_correction
from asd_stream.streamer.events.acts import Acts, TaggedExchange
from asd_stream.streamer.events.commands import Correction
from asd_stream.streamer.events.measures import Measures, Reading
from asd_stream.streamer.events.transcript import Language, Recognised, Utterance, with_words
from asd_stream.streamer.roles import RoleKeeper
from asd_stream.streamer.speakers.voice_print import VoicePrint
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.log import Log

if TYPE_CHECKING:
    from asd_stream.models.score.model import ScoreModel
    from asd_stream.streamer.scoring.estimator import Estimator

_EXCHANGES_A_STEP = 8  # How many `catch_up` scores before it lets a waiting correction in.


class Analysis:
    """Keeps a session's roles, measures and estimates in step with its transcript, and logs each change.

    It goes on from whatever the log and the evidence already hold. Corrections, roles and measures work from the start,
    and estimates once `use_models` has been called.
    """

    def __init__(self, log: Log, evidence: Evidence, calibration: RoleCalibration | None = None) -> None:
        """`calibration` is that of the models that made the evidence's voice prints, if not the bundled ones."""
        self.log, self.evidence = log, evidence
        self._clock_s = math.inf if log.state.ended else 0.0
        self._conversation = ConversationTracker(log.state.language)
        self._roles = RoleKeeper(log, evidence, calibration or BUNDLED_ROLES)
        self._estimator: Estimator | None = None

    @property
    def has_models(self) -> bool:
        return self._estimator is not None

    def use_models(self, score: "ScoreModel", calibration: RoleCalibration | None = None) -> None:
        """`calibration` is that of the voice models, if they are about to hear more."""
        from asd_stream.streamer.scoring.estimator import Estimator

        self._estimator = Estimator(score, self.evidence)
        if calibration:
            self._roles = RoleKeeper(self.log, self.evidence, calibration)
        self._revise_conversation()

    def hear(self, utterance: Utterance, voice: VoicePrint) -> None:
        """Label and log the next utterance, whose own role is ignored."""
        state = self.log.state
        moved = self._roles.hear(with_pitch(utterance, self.evidence.pitch(utterance.id)), voice)
        if moved or self._conversation.language != state.language or utterance.language not in (None, state.language):
            self.update_measures()
        else:
            self._conversation.step(state.transcript.by_id[utterance.id], state.timeline)
            self._log_measures(self._conversation.latest_measures())
        self.estimate()

    def reword(self, heard: Mapping[int, Recognised]) -> None:
        """Log utterances again with the recogniser's new words, except where a person has typed them."""
        state = self.log.state
        for id_, words in heard.items():
            line = state.transcript.by_id.get(id_)
            if line and id_ not in state.decisions.edited and (new := with_words(line, words)) != line:
                self.log.append(new)
        self.update_measures()

    def advance(self, clock_s: float) -> None:
        """Note that every utterance that starts before this time has been heard."""
        self._clock_s = clock_s
        if self._conversation.advance(clock_s):
            self.estimate()

    def finish(self) -> None:
        """Label every utterance again with the final prototypes, and give the final estimate."""
        self._clock_s = math.inf
        self._roles.settle()
        self.update_measures()
        self.estimate()

    def correct(self, correction: Correction) -> None:
        """The quick part of a correction: the text, the roles and the measures. `catch_up` does the rest."""
        self._roles.correct(correction, partial(apply_correction, correction, self.log, self.evidence))
        self.update_measures()

    def catch_up(self) -> bool:
        """Take one short step in bringing the estimates up to the corrections. Returns whether there was one."""
        if not self._estimator or not self.log.state.estimates.stale:
            return False
        if not self._estimator.follow(self._conversation.exchanges, _EXCHANGES_A_STEP):
            self.estimate()
        return True

    def resume(self) -> None:
        """Go over a stored session, which makes its first correction quick.

        Its measures stay as they were stored, unless a crash came between a correction and its measures.
        """
        self._revise_conversation()
        state = self.log.state
        if state.estimates.stale or not all(name in state.measures for name in self._activities()):
            self.update_measures()

    def update_measures(self) -> None:
        """Count again from wherever the transcript has changed, and log the measures that differ."""
        self._follow_language()
        self._revise_conversation()
        self._log_measures(self._conversation.measures(self._activities()))

    def estimate(self) -> None:
        """Log the estimate, if it has changed or a correction has made the last one stale."""
        assert self._estimator
        state, final = self.log.state, self._clock_s == math.inf
        self._estimator.follow(self._conversation.exchanges)
        self._log_acts(*self._estimator.observations())
        estimate = self._estimator.estimate(
            state.facts, state.roles, final=final, language=state.language, measures=state.measures.get(None)
        )
        if state.estimates.stale or not estimate.same_as(state.estimates.latest):
            if estimate.items and (state.estimates.stale or final):
                self.log.append(self._estimator.course())
            self.log.append(estimate)

    def _activities(self) -> list[str | None]:
        """Each once, after None, which stands for the whole session."""
        return list(dict.fromkeys([None, *(name or None for _, name in self.log.state.timeline.activities)]))

    def _follow_language(self) -> None:
        """Unless it was named, the session's language is the one that child and examiner mostly speak."""
        state = self.log.state
        if not state.language_named:
            code = main_language(each for each in state.counted if each.role != "other")
            if code and code != state.language:
                self.log.append(Language(code=code, heard=True))

    def _revise_conversation(self) -> None:
        state = self.log.state
        if self._conversation.language != state.language:  # The language decides what is a filler.
            self._conversation = ConversationTracker(state.language)
        self._conversation.revise(state.utterances, state.timeline, self._clock_s)

    def _log_acts(self, exchanges: list[TaggedExchange], counts: dict[str, Reading]) -> None:
        logged = self.log.state.exchanges
        if exchanges != logged or (logged and counts != self.log.state.observations):
            differing = (at for at, (old, new) in enumerate(zip(logged, exchanges, strict=False)) if old != new)
            first = next(differing, min(len(logged), len(exchanges)))
            self.log.append(Acts(first=first, exchanges=tuple(exchanges[first:]), counts=counts))

    def _log_measures(self, found: Iterable[Measures]) -> None:
        for measures in found:
            if not measures.same_as(self.log.state.measures.get(measures.activity)):
                self.log.append(measures)
