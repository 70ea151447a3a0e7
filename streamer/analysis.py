"""The pipeline's second half: from utterances to roles, measures and estimates. It needs no audio."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from asd_stream.models.voice.calibration import BUNDLED_ROLES, RoleCalibration
from asd_stream.streamer.conversation.pitch import with_pitch
from asd_stream.streamer.conversation.tracker import ConversationTracker
from asd_stream.streamer.corrections.applying import apply_correction
from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.commands import Correction
from asd_stream.streamer.events.measures import Measures
from asd_stream.streamer.events.transcript import Label, Relabelled, Roles, Utterance, Word, with_words
from asd_stream.streamer.speakers.voice_print import VoicePrint
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.log import Log

if TYPE_CHECKING:
    from asd_stream.models.score.model import ScoreModel
    from asd_stream.streamer.scoring.estimator import Estimator
    from asd_stream.streamer.speakers.labelling import Labeller

_EXCHANGES_A_STEP = 8  # How many `catch_up` scores before it lets a waiting correction in.


class Analysis:
    """Keeps a session's roles, measures and estimates in step with its transcript, and logs each change.

    It goes on from whatever the log and the evidence already hold. Corrections and measures work from the start, and
    roles and estimates once `use_models` has been called.
    """

    def __init__(self, log: Log, evidence: Evidence) -> None:
        self.log, self.evidence = log, evidence
        self._clock_s = math.inf if log.state.ended else 0.0
        self._conversation = ConversationTracker(log.state.language)
        self._calibration = BUNDLED_ROLES
        self._estimator: Estimator | None = None
        self._labeller: Labeller | None = None
        self._labels_due = False  # A correction has come since all the utterances were last labelled.

    @property
    def has_models(self) -> bool:
        return self._estimator is not None

    def use_models(self, score: "ScoreModel", calibration: RoleCalibration | None = None) -> None:
        """`calibration` is that of the models that made the evidence's voice prints, if not the bundled ones."""
        from asd_stream.streamer.scoring.estimator import Estimator

        self._estimator, self._calibration = Estimator(score, self.evidence), calibration or BUNDLED_ROLES
        self._labels_due = self.log.state.estimates.stale
        self._revise_conversation()

    def hear(self, utterance: Utterance, voice: VoicePrint) -> None:
        """Label and log the next utterance, whose own role is ignored."""
        self._settle_labels()
        state, labeller = self.log.state, self._current_labeller()
        self.evidence.put_voice(utterance.id, voice)
        labeller.add(utterance.model_copy(update={"role_confidence": 0}), voice, state.language)
        (*revised, label), roles = labeller.relabel(state.decisions)
        self.log.append(with_pitch(utterance, self.evidence.pitch(utterance.id)).model_copy(update=dict(label)))
        if self._log_labels(revised, roles) or self._conversation.language != state.language:
            self.update_measures()
        else:
            self._conversation.step(state.transcript.by_id[utterance.id], state.timeline)
            self._log_measures(self._conversation.latest_measures())
        self.estimate()

    def reword(self, heard: Mapping[int, tuple[Word, ...]]) -> None:
        """Log utterances again with the recogniser's new words, except where a person has typed them."""
        state = self.log.state
        for id_, words in heard.items():
            if id_ in state.transcript.by_id and id_ not in state.decisions.edited:
                self.log.append(with_words(state.transcript.by_id[id_], words))
        self._labels_due |= state.estimates.stale
        self.update_measures()

    def advance(self, clock_s: float) -> None:
        """Note that every utterance that starts before this time has been heard."""
        self._clock_s = clock_s
        if self._conversation.advance(clock_s):
            self.estimate()

    def finish(self) -> None:
        """Label every utterance again with the final prototypes, and give the final estimate."""
        self._clock_s, self._labels_due = math.inf, True
        self._settle_labels()
        self.estimate()

    def correct(self, correction: Correction) -> None:
        """The quick part of a correction: the text and the measures. `catch_up` does the rest."""
        apply_correction(correction, self.log, self.evidence)
        self.update_measures()
        if self.log.state.estimates.stale:
            self._labeller, self._labels_due = None, True

    def catch_up(self) -> bool:
        """Take one short step in bringing roles and estimates up to the corrections. Returns whether there was one."""
        if not self._estimator or not (self._labels_due or self.log.state.estimates.stale):
            return False
        self._settle_labels()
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
        self._revise_conversation()
        self._log_measures(self._conversation.measures(self._activities()))

    def estimate(self) -> None:
        """Log the estimate, if it has changed or a correction has made the last one stale."""
        assert self._estimator
        state, final = self.log.state, self._clock_s == math.inf
        self._estimator.follow(self._conversation.exchanges)
        estimate = self._estimator.estimate(
            state.facts, state.roles, final=final, language=state.language, measures=state.measures.get(None)
        )
        if state.estimates.stale or not _same(estimate, state.estimates.latest):
            if estimate.items and (state.estimates.stale or final):
                self.log.append(self._estimator.course())
            self.log.append(estimate)

    def _activities(self) -> list[str | None]:
        """Each once, after None, which stands for the whole session."""
        return list(dict.fromkeys([None, *(name or None for _, name in self.log.state.timeline.activities)]))

    def _revise_conversation(self) -> None:
        state = self.log.state
        if self._conversation.language != state.language:  # The language decides what is a filler.
            self._conversation = ConversationTracker(state.language)
        self._conversation.revise(state.utterances, state.timeline, self._clock_s)

    def _current_labeller(self) -> "Labeller":
        """It is built anew after a correction, which may have changed the utterances or the roles that it gave."""
        if self._labeller is None:
            from asd_stream.streamer.speakers.labelling import Labeller

            self._labeller, voices = Labeller(self._calibration, self.evidence.examples()), self.evidence.voices()
            for utterance in self.log.state.utterances:
                if utterance.id in voices:
                    self._labeller.add(utterance, voices[utterance.id], self.log.state.language)
        return self._labeller

    def _settle_labels(self) -> None:
        if self._labels_due:
            self._labels_due = False
            self._log_labels(*self._current_labeller().relabel(self.log.state.decisions, thorough=True), thorough=True)
            self.update_measures()

    def _log_labels(self, labels: list[Label], roles: Roles | None, *, thorough: bool = False) -> bool:
        """Returns whether an earlier utterance has a new role."""
        state = self.log.state
        moved = any(label.role != state.transcript.by_id[label.id].role for label in labels)
        if labels:
            self.log.append(Relabelled(labels=tuple(labels)))
        if roles and not (_same if thorough else _much_the_same)(roles, state.roles):
            self.log.append(roles)
        return moved

    def _log_measures(self, found: Iterable[Measures]) -> None:
        for measures in found:
            if not _same(measures, self.log.state.measures.get(measures.activity)):
                self.log.append(measures)


def _same(new: Event, logged: Event | None) -> bool:
    return logged is not None and new == logged.model_copy(update={"seq": new.seq})


def _much_the_same(new: Roles, logged: Roles | None) -> bool:
    return (
        logged is not None
        and (new.voices, new.in_doubt, set(new.rests_on)) == (logged.voices, logged.in_doubt, set(logged.rests_on))
        and abs(new.confidence - logged.confidence) < 0.1
        and abs((new.voice_age or 0) - (logged.voice_age or 0)) < 0.5
    )
