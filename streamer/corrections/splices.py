"""What each edit of an utterance does to the transcript and to the evidence under it."""

from collections import Counter
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate

import numpy as np

from asd_stream.models.acoustics import FRAMES_PER_S
from asd_stream.streamer.conversation.disfluency import marked
from asd_stream.streamer.conversation.pitch import with_pitch
from asd_stream.streamer.conversation.words import word_forms
from asd_stream.streamer.events.commands import (
    Deleted,
    Edit,
    Merged,
    RoleCorrected,
    Split,
    VoiceNamed,
    WordsEdited,
)
from asd_stream.streamer.events.transcript import Spliced, Utterance
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.evidence import Evidence

_MADE_IDS = 1_000_000  # Splits and merges number their utterances from here. The engine's ids never come this far.


def splice_of(edit: Edit, seq: int, state: SessionState, evidence: Evidence) -> Spliced:
    """New utterances get new ids and evidence of their own, so undoing need only bring the old ones back."""
    ids = list(state.transcript.by_id)
    place, new_id = ids.index(edit.id), _MADE_IDS + 2 * seq
    old = [state.transcript.by_id[id_] for id_ in ids[place : place + 1 + isinstance(edit, Merged)]]
    match edit:
        case RoleCorrected() | VoiceNamed():
            new = [old[0].model_copy(update={"role": edit.role, "role_confidence": 1.0})]
        case WordsEdited():
            new = [_reworded(old[0], " ".join(edit.text.split()))]
        case Split():
            new = _halves(old[0], edit.at, new_id, evidence)
        case Merged():
            new = [_joined(old[0], old[1], new_id, evidence)]
        case Deleted():
            new = []
    return Spliced(after=ids[place - 1] if place else None, removed=tuple(each.id for each in old), utterances=(*new,))


def _reworded(utterance: Utterance, text: str) -> Utterance:
    if text == utterance.text:  # A person has confirmed the words, so none is doubtful any more.
        sure = tuple(replace(word, probability=1.0) for word in utterance.words)
        return utterance.model_copy(update={"words": sure})
    return utterance.model_copy(
        update={
            "text": text,
            "kind": "speech" if text else "vocalisation",
            "words": (),
            "tokens": _tokens(utterance, text),
            "unintelligible": "xxx" in word_forms(text),
            # Words that are mostly new are taken to be in the session's language.
            "language": utterance.language if _mostly_kept(utterance.text, text) else None,
        }
    )


def _mostly_kept(old: str, new: str) -> bool:
    return SequenceMatcher(None, word_forms(old), word_forms(new)).ratio() >= 0.5


def _tokens(source: Utterance, text: str) -> tuple[str, ...] | None:
    """The words that a transcriber left uncounted in `source` stay uncounted in `text`."""
    if source.tokens is None:
        return None
    uncounted = Counter(word_forms(source.text)) - Counter(word_forms(" ".join(source.tokens)))
    tokens = []
    for word in word_forms(text):
        uncounted[word] -= 1
        if uncounted[word] < 0:
            tokens.append(word)
    return tuple(tokens)


def _halves(whole: Utterance, at: int, id_: int, evidence: Evidence) -> list[Utterance]:
    """Cut between the recogniser's timed words if the text still has them, or else in proportion to the characters."""
    lead = len(whole.words[0].text) - len(whole.words[0].text.lstrip()) if whole.words else 0
    ends = [end - lead for end in accumulate(len(word.text) for word in whole.words)]
    texts = [each.strip() for each in (whole.text[:at], whole.text[at:])]
    count = ends.index(len(texts[0])) + 1 if len(texts[0]) in ends[:-1] else 0
    words = [marked(half, whole.language) if count else () for half in (whole.words[:count], whole.words[count:])]
    times: list[dict[str, float]] = [{}, {}]
    if whole.start_s is not None and whole.end_s is not None:
        cut_s = round(whole.start_s + at / len(whole.text) * (whole.end_s - whole.start_s), 3)
        end_s, start_s = (words[0][-1].end_s, words[1][0].start_s) if count else (cut_s, cut_s)
        times = [{"end_s": end_s}, {"start_s": start_s}]
        ends_at, starts_at = (round((each - whole.start_s) * FRAMES_PER_S) for each in (end_s, start_s))
        if (frames := evidence.descriptors(whole.id)) is not None:
            evidence.put_descriptors(id_, frames[:ends_at])
            evidence.put_descriptors(id_ + 1, frames[starts_at:])
    halves = []
    for index, text in enumerate(texts):
        changes = {"id": id_ + index, "text": text, "words": words[index], "tokens": _tokens(whole, text)}
        halves.append(with_pitch(whole.model_copy(update=changes | times[index]), evidence.pitch(id_ + index)))
    return halves


def _joined(first: Utterance, second: Utterance, id_: int, evidence: Evidence) -> Utterance:
    if found := [frames for each in (first, second) if (frames := evidence.descriptors(each.id)) is not None]:
        evidence.put_descriptors(id_, np.concatenate(found))
    text, words = f"{first.text} {second.text}".strip(), second.words
    if first.words and words and not words[0].text.startswith(" "):
        text = first.text + second.text  # A script without spaces.
    timed = all(each.words or not each.text for each in (first, second))
    longer = max(first, second, key=lambda each: len(word_forms(each.text)))
    changes = {
        "id": id_,
        "end_s": max(first.end_s, second.end_s or 0) if first.end_s is not None else None,
        "text": text,
        "kind": "speech" if "speech" in (first.kind, second.kind) else "vocalisation",
        "overlap": first.overlap or second.overlap,
        "words": marked(first.words + words, longer.language) if timed else (),
        "engine": longer.engine,
        "language": longer.language,
        "tokens": None if first.tokens is None else first.tokens + (second.tokens or ()),
        "unintelligible": first.unintelligible or second.unintelligible,
    }
    return with_pitch(first.model_copy(update=changes), evidence.pitch(id_))
