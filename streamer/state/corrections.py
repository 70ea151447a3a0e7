"""What people have said of a session, and how to take it back."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from asd_stream.streamer.events.base import OPPOSITE, Role
from asd_stream.streamer.events.commands import (
    AgeGiven,
    Correction,
    Marked,
    ParticipantGiven,
    RoleCorrected,
    RolesSwapped,
    RoleStatement,
    Undone,
    Unmarked,
    VoiceNamed,
    WordsEdited,
)
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Label, Roles, Spliced, Utterance, with_words
from asd_stream.streamer.state.transcript import Transcript


@dataclass
class Decisions:
    """All that people have decided about a session. No model's inference may override any of it."""

    facts: Facts = field(default_factory=Facts)
    corrected_roles: dict[int, Role] = field(default_factory=dict)
    """By the id of each line whose role a person gave. The line keeps it, whatever becomes of its voice."""
    named_voices: list[dict[int, Role]] = field(default_factory=list)
    """Statements about whole voices, oldest first. Each is held as the roles of some of those voices' utterances in
    the first version, which no edit takes away."""
    edited: set[int] = field(default_factory=set)
    """The utterances whose words a person has typed."""
    marks: dict[int, Marked] = field(default_factory=dict)
    """Notes, activities and spans left out, by their ids."""

    def copy(self) -> "Decisions":
        return Decisions(self.facts, {**self.corrected_roles}, [*self.named_voices], {*self.edited}, {**self.marks})


@dataclass
class Undo:
    """What takes one correction back: the decisions before it, and the splice that restores the transcript."""

    decisions: Decisions
    splice: Spliced | None = None
    ended: bool = False
    """The session had ended. The labels and the roles that the correction replaced are then kept too."""
    labels: dict[int, Label] = field(default_factory=dict)
    roles: Roles | None = None


class CorrectionHistory:
    """The corrections that stand, the decisions that they add up to, and the undo stack."""

    def __init__(self) -> None:
        self.decisions = Decisions()
        self.standing: list[Correction] = []
        """Those that have not been undone, oldest first."""
        self.undos: list[Undo] = []
        """One for each of the latest standing corrections that can still be undone."""
        self.roles_touched = False
        """A person has corrected a role at some time, so the roles since are no longer the machine's alone."""
        self._undoing = False

    def apply(self, correction: Correction, transcript: Transcript, roles: Roles | None, *, ended: bool) -> None:
        self.roles_touched |= isinstance(correction, RoleStatement)
        self._undoing = isinstance(correction, Undone)
        if self._undoing:
            self.standing.pop()
            self.decisions = self.undos.pop().decisions
            return
        self.standing.append(correction)
        self.undos.append(Undo(self.decisions.copy(), ended=ended, roles=roles))
        self._amend_facts(correction)
        decisions = self.decisions
        match correction:
            case RoleCorrected(id=id_, role=role):
                decisions.corrected_roles[id_] = role
            case VoiceNamed(id=id_, role=role):
                decisions.corrected_roles.pop(id_, None)
                decisions.named_voices.append({transcript.origin_of(id_): role})
            case RolesSwapped():
                lines = (each for id_, each in transcript.by_id.items() if id_ not in decisions.corrected_roles)
                decisions.named_voices.append({transcript.origin_of(each.id): OPPOSITE[each.role] for each in lines})
            case WordsEdited(id=id_):
                decisions.edited.add(id_)
            case Marked():
                decisions.marks[correction.id or correction.seq] = correction
            case Unmarked(id=id_):
                del decisions.marks[id_]

    def note_splice(self, splice: Spliced, reverse: Spliced) -> None:
        """Keep how to reverse what the latest correction did to the transcript."""
        if self._undoing or not self.undos:
            return
        self.undos[-1].splice = reverse
        # The parts of a split and the whole of a merge keep what a person said of their sources.
        new_ids = [each.id for each in splice.utterances]
        if splice.removed[0] not in new_ids and (role := self.decisions.corrected_roles.get(splice.removed[0])):
            self.decisions.corrected_roles |= dict.fromkeys(new_ids, role)
        if self.decisions.edited.intersection(splice.removed):
            self.decisions.edited.update(new_ids)

    def note_rewording(self, line: Utterance) -> None:
        """Undoing an earlier correction of a line's role must not bring back the words that the line had then."""
        for undo in self.undos:
            if undo.splice and undo.splice.removed == (line.id,) and len(undo.splice.utterances) == 1:
                lines = tuple(with_words(each, line) for each in undo.splice.utterances)
                undo.splice = undo.splice.model_copy(update={"utterances": lines})

    def note_labels(self, labels: Iterable[Label], transcript: Transcript) -> None:
        """Before these are applied, keep those that they replace."""
        if not self._undoing and self.undos and self.undos[-1].ended:
            for line in (transcript.by_id[label.id] for label in labels):
                self.undos[-1].labels.setdefault(
                    line.id, Label(id=line.id, role=line.role, role_confidence=line.role_confidence)
                )

    def start_from(self, facts: Facts) -> None:
        """Take the facts that options or a manifest give. The corrections that stand go on top of them."""
        self.decisions.facts = facts
        for correction in self.standing:
            self._amend_facts(correction)

    def _amend_facts(self, correction: Correction) -> None:
        facts = self.decisions.facts
        if isinstance(correction, AgeGiven | ParticipantGiven):
            self.decisions.facts = facts.model_copy(update=correction.model_dump(exclude={"seq", "type"}))
