"""Keep a session's roles in step with its utterances and its corrections, and log each change."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from asd_stream.models.voice.calibration import RoleCalibration
from asd_stream.streamer.events.commands import (
    Correction,
    RoleCorrected,
    RolesSwapped,
    RoleStatement,
    Undone,
    VoiceNamed,
)
from asd_stream.streamer.events.transcript import Label, Relabelled, Roles, Utterance
from asd_stream.streamer.speakers.voice_print import VoicePrint
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.log import Log

if TYPE_CHECKING:
    from asd_stream.streamer.speakers.labelling import Labeller
    from asd_stream.streamer.speakers.revising import Reviser


class RoleKeeper:
    """While a session runs, the `Labeller` decides anew at each utterance. After its end, the `Reviser` does."""

    def __init__(self, log: Log, evidence: Evidence, calibration: RoleCalibration) -> None:
        """`calibration` is that of the models that made the evidence's voice prints."""
        self._log, self._evidence, self._calibration = log, evidence, calibration
        self._labeller: Labeller | None = None

    def hear(self, utterance: Utterance, voice: VoicePrint) -> bool:
        """Label and log the next utterance. Returns whether an earlier one has a new role."""
        labeller = self._current_labeller()
        self._evidence.put_voice(utterance.id, voice)
        labeller.add(utterance, voice)
        (*revised, label), roles = labeller.relabel()
        self._log.append(utterance.model_copy(update=dict(label)))
        shown = self._log.state.roles
        return self._log_labels(revised, None if roles and shown and _much_the_same(roles, shown) else roles)

    def settle(self) -> None:
        """Label every line again, by all that is known."""
        self._labeller = None
        self._log_labels(*self._current_labeller().relabel(thorough=True))

    def correct(self, correction: Correction, apply: Callable[[], None]) -> None:
        """`apply` logs the correction itself. This logs what follows from it for the other lines."""
        state = self._log.state
        lines, timeline, corrected = {**state.transcript.by_id}, state.timeline, {*state.decisions.corrected_roles}
        history = state.corrections
        undo = history.undos[-1] if isinstance(correction, Undone) and history.undos else None
        about_roles = isinstance(history.standing[-1] if undo else correction, RoleStatement)
        apply()
        self._labeller = None
        recounted = timeline.excluded != state.timeline.excluded
        if not state.ended:
            if about_roles or recounted or undo:
                self.settle()
            return
        match correction:
            case Undone() if undo and undo.ended:
                self._log_labels(
                    [each for id_, each in undo.labels.items() if id_ in state.transcript.by_id], undo.roles
                )
            case Undone() if about_roles:
                self.settle()
            case RolesSwapped():
                self._log_labels(*self._reviser().swapped())
            case VoiceNamed(id=id_, role=role):
                self._log_labels(*self._reviser().voice_named(lines[id_], role, was_corrected=id_ in corrected))
            case RoleCorrected(id=id_, role=role) if id_ not in corrected:
                self._log_labels(*self._reviser().line_corrected(lines[id_], role))
            case _ if recounted or undo:
                self._log_labels(*self._reviser().recounted(lines, timeline))

    def _current_labeller(self) -> "Labeller":
        from asd_stream.streamer.speakers.labelling import Labeller

        if self._labeller is None:
            evidence = self._evidence
            self._labeller = Labeller(self._calibration, self._log.state, evidence.voices(), evidence.examples())
        return self._labeller

    def _reviser(self) -> "Reviser":
        from asd_stream.streamer.speakers.revising import Reviser

        return Reviser(self._log.state, self._current_labeller)

    def _log_labels(self, labels: list[Label], roles: Roles | None) -> bool:
        state = self._log.state
        moved = any(label.role != state.transcript.by_id[label.id].role for label in labels)
        if labels:
            self._log.append(Relabelled(labels=tuple(labels)))
        if roles and not roles.same_as(state.roles):
            self._log.append(roles)
        return moved


def _much_the_same(new: Roles, shown: Roles) -> bool:
    return (
        (new.voices, new.in_doubt, set(new.rests_on)) == (shown.voices, shown.in_doubt, set(shown.rests_on))
        and abs(new.confidence - shown.confidence) < 0.1
        and abs((new.voice_age or 0) - (shown.voice_age or 0)) < 0.5
    )
