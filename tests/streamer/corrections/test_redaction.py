"""Redaction, through a review."""

from contextlib import closing

import numpy as np
import pytest
import soundfile

from asd_stream.models.errors import InputError
from asd_stream.streamer.events.commands import Marked, Merged, Redacted, Split, Undone, WordsEdited
from asd_stream.streamer.events.transcript import Provisional
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.log import read_events
from asd_stream.streamer.storage.store import SessionStore


def test_redaction_leaves_no_byte_of_the_span_in_the_folder(stored, reviewed):
    state = stored.read()
    target = next(each for each in state.utterances if "Saturn" in each.text)
    following, elsewhere = state.transcript.by_id[target.id + 1], state.transcript.by_id[1]
    pcm = soundfile.read(stored.audio, dtype="int16")[0]
    with closing(Evidence(stored.evidence)) as evidence:

        def traces(each):
            middle = int((each.start_s + each.end_s) * 8_000)
            loud = middle + int(np.abs(pcm[middle : middle + 4_000]).argmax())
            arrays = (pcm[loud:], evidence.voices()[each.id].embedding, evidence.descriptors(each.id)[40])
            return [each.text.encode(), *(array.tobytes()[:24] for array in arrays)]

        secret, kept = [*traces(target), b"Saturn", b"Zanzibar", b"Quimby", b"Sat urn"], traces(elsewhere)
    with SessionStore(stored) as store:
        store.log.append(Provisional(start_s=target.start_s, end_s=target.start_s + 0.4, text="Sat urn"))
    with closing(Review.open(stored.path)) as review:
        review.submit(Marked(kind="note", text="Names Mr Quimby", start_s=target.start_s + 1))
        review.submit(Merged(id=target.id))
        review.submit(Undone())
        review.submit(WordsEdited(id=target.id, text="Saturn, from Zanzibar."))
        review.submit(Split(id=target.id, at=7))

    def present(needles):
        held = [path.read_bytes() for path in stored.path.iterdir()]
        return [any(needle in data for data in held) for needle in needles]

    assert all(present(secret))
    summary = reviewed(stored, Redacted(start_s=target.start_s + 0.5, end_s=target.end_s - 0.5))
    assert not any(present(secret))
    assert all(present(kept))
    after = stored.read()
    assert (len(after.utterances), after.transcript.by_id[following.id].text) == (
        len(state.utterances) - 1,
        following.text,
    )
    assert (summary["estimate"]["status"], summary["corrected"]["redactions"]) == ("final", 1)
    silenced = np.flatnonzero(soundfile.read(stored.audio, dtype="int16")[0] != pcm) / 16_000
    assert target.start_s - 0.001 <= silenced[0] < silenced[-1] <= target.end_s


def test_an_interrupted_session_is_finished_before_it_is_redacted(stored):
    stored.events.write_bytes(b"".join(stored.events.read_bytes().splitlines(keepends=True)[:-1]))
    with closing(Review.open(stored.path)) as review, pytest.raises(InputError, match="asd-stream finish"):
        review.submit(Redacted(start_s=0, end_s=5))


def test_the_evidence_follows_a_redaction_and_the_log_keeps_none_of_the_span(stored, reviewed, demo_script):
    before = stored.read().observations
    reviewed(stored, Redacted(start_s=demo_script[26]["start_s"], end_s=demo_script[27]["end_s"]))
    state = stored.read()
    assert state.observations["asks_back"] == {name: count - 1 for name, count in before["asks_back"].items()}
    assert len(state.exchanges) == before["asks_back"]["n"] - 1
    logged = [exchange for each in read_events(stored.events) if each.type == "acts" for exchange in each.exchanges]
    assert not any(28 in each.utterances for each in logged)
