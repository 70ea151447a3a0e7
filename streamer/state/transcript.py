"""The transcript as the events so far leave it."""

from collections.abc import Iterable

from asd_stream.streamer.events.transcript import Label, Provisional, Spliced, Utterance, with_words


class Transcript:
    """The utterances as they now stand, and as the machine first gave them."""

    def __init__(self) -> None:
        self.by_id: dict[int, Utterance] = {}
        """In the order spoken."""
        self.first_version: dict[int, Utterance] = {}
        """The transcript as it would be had nobody corrected it."""
        self.provisional: Provisional | None = None
        self._origins: dict[int, int] = {}

    def origin_of(self, id_: int) -> int:
        """The first version's utterance whose voice a line has. For a split or a merge, that is its first source's."""
        return self._origins.get(id_, id_)

    def put(self, utterance: Utterance, *, first_version: bool) -> None:
        """Add an utterance, or replace the one with its id."""
        self.by_id[utterance.id] = utterance
        if first_version:
            # New words do not bring a person's correction of the role with them.
            first = self.first_version.get(utterance.id, utterance)
            same = (first.role, first.role_confidence) == (utterance.role, utterance.role_confidence)
            self.first_version[utterance.id] = utterance if same else with_words(first, utterance)
        if self.provisional and (utterance.end_s or 0) > self.provisional.start_s:
            self.provisional = None

    def relabel(self, labels: Iterable[Label], *, first_version: bool) -> None:
        for label in labels:
            self.by_id[label.id] = relabelled = self.by_id[label.id].model_copy(update=dict(label))
            if first_version and (first := self.first_version.get(label.id)):
                same = first.text == relabelled.text  # Then one object serves both, which saves memory.
                self.first_version[label.id] = relabelled if same else first.model_copy(update=dict(label))

    def splice(self, splice: Spliced) -> Spliced:
        """Returns the splice that would reverse this one."""
        for each in splice.utterances:
            if each.id not in self.first_version and splice.removed:
                self._origins.setdefault(each.id, self.origin_of(splice.removed[0]))
        removed = tuple(self.by_id.pop(id_) for id_ in splice.removed)
        kept = list(self.by_id.items())
        place = 0 if splice.after is None else list(self.by_id).index(splice.after) + 1
        self.by_id = dict([*kept[:place], *((each.id, each) for each in splice.utterances), *kept[place:]])
        return Spliced(after=splice.after, removed=tuple(each.id for each in splice.utterances), utterances=removed)
