"""Erase a span's audio, words and features from a session's folder. This alone rewrites the log."""

from collections.abc import Iterator

import numpy as np
import soundfile

from asd_stream.models.audio import RATE, to_samples
from asd_stream.models.errors import InputError
from asd_stream.streamer.events.acts import Acts
from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.commands import Marked, Redacted, WordsEdited
from asd_stream.streamer.events.measures import Measures
from asd_stream.streamer.events.transcript import Erased, Provisional, Spliced, Utterance
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log import read_events
from asd_stream.streamer.storage.store import SessionStore

_BLANK = {"text": "", "words": (), "tokens": None, "pitch_hz": None, "pitch_range_st": None}


def redact(store: SessionStore, asked: Redacted) -> None:
    """The span grows to take whole utterances. The caller then brings the measures and the folder's views up to date.

    The `redacted` event is logged last, so that a redaction that a crash cut short never looks finished.
    """
    folder, log, state = store.folder, store.log, store.state
    if asked.end_s <= asked.start_s:
        raise InputError("A span's end comes after its start.")
    if not state.ended:  # Finishing it would hear the span again, if its recording lies outside the folder.
        raise InputError("This session was interrupted. Run asd-stream finish on its folder, then redact.")
    if any(each.start_s is None for each in state.utterances):
        raise InputError("This transcript has no times, so it has no spans. Correct its file and import it again.")
    inside = [each for each in state.utterances if _overlaps(each, asked)]
    span = Redacted(
        start_s=min([asked.start_s, *(each.start_s or 0 for each in inside)]),
        end_s=max([asked.end_s, *(each.end_s or 0 for each in inside)]),
    )
    log.lines.flush()
    events = list(read_events(folder.events))
    # Deleted utterances, and those that splits and merges replaced, are still in the log.
    erased = {each.id for each in _versions(events) if each.id not in state.transcript.by_id and _overlaps(each, span)}
    erased |= {each.id for each in inside}
    _silence_file(folder, span)
    store.evidence.erase(erased)
    log.rewrite(list(_without(events, erased, span)))
    log.append(span)
    log.append(Spliced(after=None, removed=tuple(each.id for each in inside), utterances=()))


def _overlaps(utterance: Utterance | Provisional, span: Redacted) -> bool:
    return (utterance.start_s or 0) < span.end_s and (utterance.end_s or 0) > span.start_s


def _versions(events: list[Event]) -> Iterator[Utterance]:
    for event in events:
        yield from event.utterances if isinstance(event, Spliced) else [event] if isinstance(event, Utterance) else []


def _without(events: list[Event], erased: set[int], span: Redacted) -> Iterator[Event]:
    """The events without the span's words.

    Measures and acts go too, from the first erased utterance on, since two together would tell what it added.
    """
    reached = False
    for event in events:
        match event:
            case Utterance(id=id_) if id_ in erased:
                reached, event = True, event.model_copy(update=_BLANK)
            case Spliced(utterances=utterances):
                blanked = tuple(each.model_copy(update=_BLANK) if each.id in erased else each for each in utterances)
                event = event.model_copy(update={"utterances": blanked})
            case WordsEdited(id=id_) if id_ in erased:
                event = event.model_copy(update={"text": ""})
            case Marked(kind="note", start_s=float(at_s)) if span.start_s <= at_s <= span.end_s:
                event = event.model_copy(update={"text": "(redacted)"})
            case Provisional() if _overlaps(event, span):
                event = Erased(seq=event.seq)
            case Measures() | Acts() if reached:
                event = Erased(seq=event.seq)
        yield event


def _silence_file(folder: SessionFolder, span: Redacted) -> None:
    if folder.audio.is_file():
        with soundfile.SoundFile(folder.audio, "r+") as file:
            start, end = (min(file.frames, to_samples(each)) for each in (span.start_s, span.end_s))
            file.seek(start)
            for at in range(start, end, RATE):
                file.write(np.zeros((min(RATE, end - at), file.channels), np.int16))
