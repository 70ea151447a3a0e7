"""Give a stored session's utterances new words from its audio. Their cuts, roles and corrections stay."""

import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice, tee

from asd_stream.models.asr.recognisers import Recognisers
from asd_stream.models.audio import to_samples
from asd_stream.models.errors import InputError
from asd_stream.streamer.asr.transcription import Transcriber, segment_of
from asd_stream.streamer.audio.reading import clips_of, in_time_order, mono_of, samples_of, with_silences
from asd_stream.streamer.events.transcript import Language, Retranscribed, Utterance
from asd_stream.streamer.loading import load_recognisers
from asd_stream.streamer.session.owner import SessionOwner
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.audio_check import AudioCheck
from asd_stream.streamer.storage.recordings import source_of

_AT_ONCE = 20  # Utterances.
_PAD = to_samples(0.19)  # As in a live session, for the soft edges of words.


def transcribe_again(
    owner: SessionOwner, settings: Settings, recognisers: Recognisers | None = None
) -> Iterator[Retranscribed]:
    """Runs on the owner's thread, and yields after each few utterances. Corrections go on meanwhile.

    An utterance keeps its words unless the recording still holds the sound that was analysed there. If any did, it
    raises `InputError` at the end to say so. If all did, nothing has been logged.
    """
    store, log, offload = owner.store, owner.log, owner.inbox.offload
    due, transcriber, kept = _padded_spans(log.state), None, 0
    with closing(mono_of(source_of(store.folder))) as blocks:
        to_check, to_hear = tee(with_silences(blocks, log.state.capture.unheard_spans))
        check = AudioCheck(to_check, log.state.transcript.first_version.values(), store.evidence)
        clips = zip(due, clips_of(to_hear, (span for _, span in due)), strict=True)
        for done in range(0, len(due), _AT_ONCE):
            batch = offload(lambda: list(islice(clips, _AT_ONCE)))
            segments = [
                segment_of(utterance, clip, lead=samples_of(utterance)[0] - start)
                for (utterance, (start, _)), clip in batch
                if offload(check.test_of(utterance))
            ]
            kept += len(batch) - len(segments)
            if segments and not transcriber:
                recognisers = recognisers or offload(partial(load_recognisers, settings))
                asked = settings.asr.language
                transcriber = Transcriber(recognisers, language := (asked == "auto" and log.state.language) or asked)
                used = (recognisers.preferred[0] if language == "auto" else recognisers.of(language)).identity
                store.note_models({"asr_again": used})
                model = used.name.removeprefix("openai/whisper-")
                log.append(Retranscribed(model=model, done=done, total=len(due)))
                if asked not in ("auto", log.state.language):
                    log.append(Language(code=asked))
            if transcriber:
                results = transcriber.note(offload(transcriber.job(segments, settle=True)))
                owner.analysis.reword({each.segment.id: each for each in results if each.words})
                log.append(progress := Retranscribed(model=model, done=done + len(batch), total=len(due)))
                yield progress
    if kept:
        outcome = "no words were changed" if kept == len(due) else f"{kept} of {len(due)} utterances kept their words"
        raise InputError(f"The recording is damaged, or is not the one that was analysed, so {outcome}.")


def _padded_spans(state: SessionState) -> list[tuple[Utterance, tuple[int, int]]]:
    """The utterances whose words are the machine's, each with its samples and a little more, short of a neighbour."""
    timed = in_time_order(state.utterances)
    spans, found = [(0, 0), *map(samples_of, timed), (sys.maxsize, sys.maxsize)], []
    for each, before, (start, end), after in zip(timed, spans, spans[1:], spans[2:], strict=False):
        if each.kind == "speech" and each.tokens is None and each.id not in state.decisions.edited:
            lead, tail = min(_PAD, max(0, start - before[1])), min(_PAD, max(0, after[0] - end))
            found.append((each, (start - lead, end + tail)))
    return sorted(found, key=lambda pair: pair[1])
