"""Check a correction, and log it with what it does to the transcript. No model is needed."""

from asd_stream.models.errors import InputError
from asd_stream.streamer.corrections.splices import splice_of
from asd_stream.streamer.events.commands import Correction, Edit, Marked, Merged, Split, Undone, Unmarked
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.log import Log


def apply_correction(correction: Correction, log: Log, evidence: Evidence) -> None:
    """Raises `InputError`, and logs nothing, if it cannot be done to the session as it stands."""
    state = log.state
    _check(correction, state)
    splice = None
    if isinstance(correction, Edit):
        splice = splice_of(correction, len(log.lines), state, evidence)
    elif isinstance(correction, Undone):
        splice = state.corrections.undos[-1].splice
    log.append(correction)
    if splice:
        log.append(splice)


def _check(correction: Correction, state: SessionState) -> None:
    by_id = state.transcript.by_id
    if isinstance(correction, Edit) and correction.id not in by_id:
        raise InputError(f"There is no utterance {correction.id}.")
    match correction:
        case Split(id=id_, at=at) if not (at > 0 and by_id[id_].text[:at].strip() and by_id[id_].text[at:].strip()):
            raise InputError("Split an utterance between two of its words.")
        case Merged(id=id_) if id_ == next(reversed(by_id)):
            raise InputError("The last utterance has none after it to merge with.")
        case Marked(id=int(id_)) | Unmarked(id=id_) if id_ not in state.decisions.marks:
            raise InputError(f"There is no mark {id_}.")
        case Marked(kind="activity" | "excluded", start_s=None):
            raise InputError("An activity or a span needs a time.")
        case Undone() if not state.corrections.undos:
            raise InputError("There is nothing to undo.")
