"""A stored session: corrections reach the estimates and the files; its audio; transcribing again; redaction."""

import json
import time
from contextlib import closing
from types import SimpleNamespace

import jiwer
import numpy as np
import pytest
import soundfile

from asd_stream.models.asr.whisper_words import TimedWord
from asd_stream.models.errors import InputError
from asd_stream.streamer.audio.sources import FileSource, Span
from asd_stream.streamer.conversation.words import words_of
from asd_stream.streamer.events.capture import SessionEnded
from asd_stream.streamer.events.commands import (
    Deleted,
    Marked,
    Merged,
    Order,
    Redacted,
    RoleCorrected,
    RolesSwapped,
    Split,
    Undone,
    VoiceNamed,
    WordsEdited,
)
from asd_stream.streamer.events.transcript import Provisional
from asd_stream.streamer.session.retranscription import transcribe_again
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.settings import load_settings
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.storage.session_audio import SessionAudio


def reviewed(folder, *commands):
    with closing(Review.open(folder.path)) as review:
        for command in commands:
            review.submit(command)
    return json.loads(folder.summary.read_bytes())


def test_a_swap_reaches_every_file_and_is_undone_after_a_restart(stored):
    table = stored.path / "utterances.csv"
    first, first_table, first_course = reviewed(stored), table.read_bytes(), stored.read().estimates.course
    swapped = reviewed(stored, RolesSwapped())
    assert swapped["measures"]["child"]["words"] == first["measures"]["adult"]["words"]
    assert swapped["estimate"]["items"]["CONV"]["expected"] > first["estimate"]["items"]["CONV"]["expected"]
    assert (swapped["estimate"]["status"], swapped["estimate_stale"]) == ("final", False)
    assert stored.read().estimates.course[0].items != first_course[0].items
    assert swapped["corrected"]["utterances"] == swapped["corrected"]["of"]
    assert (stored.path / "first-version.csv").read_bytes() == first_table != table.read_bytes()
    undone = reviewed(stored, Undone())
    assert (undone["measures"], undone["estimate"]["items"]) == (first["measures"], first["estimate"]["items"])
    assert table.read_bytes() == first_table


def test_naming_a_voice_moves_all_it_said_but_correcting_a_role_moves_one_line(stored):
    roles = [each.role for each in stored.read().utterances]
    assert roles[:2] == ["adult", "child"]
    assert reviewed(stored, RoleCorrected(id=2, role="adult"))["corrected"]["utterances"] == 1
    reviewed(stored, Undone(), VoiceNamed(id=2, role="adult"))
    assert all(each.role != role for each, role in zip(stored.read().utterances, roles, strict=True))


def test_a_span_left_out_is_left_out_of_the_estimate(stored):
    summary = reviewed(stored, Marked(kind="excluded", text="Set-up", start_s=20))
    assert summary["estimate"]["status"] == "withheld"
    assert summary["estimate"]["exchanges"] == summary["measures"]["child"]["utterances"]["value"] == 2


def test_without_its_score_model_a_session_is_corrected_and_says_that_it_is_stale(stored):
    stored.describe(models={"score": {"name": str(stored.path / "gone"), "revision": "0"}})
    summary = reviewed(stored, Deleted(id=1))
    assert (summary["estimate_stale"], summary["corrected"]["deletions"]) == (True, 1)
    assert "cannot follow corrections" in stored.read().capture.alarms[-1].message
    assert "Stale." in (stored.path / "report.html").read_text(encoding="utf-8")
    stored.describe(models={})
    assert not reviewed(stored)["estimate_stale"]
    assert not stored.read().capture.alarms[-1].active


def test_two_reviews_never_write_one_folder(stored):
    with closing(Review.open(stored.path)), pytest.raises(InputError, match="open in another"):
        Review.open(stored.path)


def test_transcribing_again_keeps_the_corrections(stored, settings, demo_script):
    with closing(Log(stored.events)) as log:  # As if the first model had done badly.
        for each in log.state.utterances[:3]:
            log.append(each.model_copy(update={"text": "wrong words", "words": ()}))
    corrections = [WordsEdited(id=2, text="My own words."), RoleCorrected(id=3, role="other")]
    with closing(Review.open(stored.path, settings)) as review:
        for command in (Redacted(start_s=demo_script[4]["start_s"], end_s=999), *corrections, Deleted(id=4)):
            review.submit(command)
        review.submit(Order(type="transcribe_again"))
        while not (progress := review.log.state.retranscribed) or progress.done < progress.total:
            assert not review.log.state.capture.alarms
            time.sleep(0.05)
    state = stored.read()
    first, second, third = state.utterances
    assert (second.text, third.role, state.transcript.first_version[1].text) == (
        "My own words.",
        "other",
        "wrong words",
    )
    truth, heard = (f"{demo_script[0]['text']} {demo_script[2]['text']}", f"{first.text} {third.text}")
    assert jiwer.wer(" ".join(words_of(truth)), " ".join(words_of(heard))) < 0.25
    assert "tiny" in stored.description()["models"]["asr_again"]["name"]


def test_transcribing_again_keeps_a_long_merge_and_takes_a_new_language(stored):
    class Listener:
        checkpoint, device, window_s = SimpleNamespace(name="stand-in", revision="0"), "cpu", 10

        def transcribe(self, windows, language):
            return [[TimedWord(f" {language}", 0.2, 0.4, 1)] for window in windows for _ in window.clips]

    with closing(Review.open(stored.path)) as review:
        while (merged := review.log.state.utterances[0]).end_s < 35:
            review.submit(Merged(id=merged.id))
        list(transcribe_again(stored, review.desk, load_settings(language="de"), Listener()))
    first, *rest = stored.read().utterances
    assert (first.text, {each.text for each in rest}, stored.read().language) == (merged.text, {"de"}, "de")


def test_redaction_leaves_no_byte_of_the_span_in_the_folder(stored):
    state = stored.read()
    target = next(each for each in state.utterances if "Saturn" in each.text)
    following, elsewhere = state.transcript.by_id[target.id + 1], state.transcript.by_id[1]
    pcm = soundfile.read(stored.audio, dtype="int16")[0]
    with closing(Evidence(stored.evidence)) as evidence:

        def traces(each):
            middle = int((each.start_s + each.end_s) * 8_000)
            loud = middle + int(np.abs(pcm[middle : middle + 4_000]).argmax())
            arrays = (pcm[loud:], evidence.voice(each.id).embedding, evidence.descriptors(each.id)[40])
            return [each.text.encode(), *(array.tobytes()[:24] for array in arrays)]

        secret, kept = [*traces(target), b"Saturn", b"Zanzibar", b"Quimby", b"Sat urn"], traces(elsewhere)
    with closing(Review.open(stored.path)) as review:
        review.log.append(Provisional(start_s=target.start_s, end_s=target.start_s + 0.4, text="Sat urn"))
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


@pytest.mark.parametrize(("suffix", "rate"), [("wav", 44_100), ("flac", 16_000), ("mp3", 44_100), ("opus", 48_000)])
def test_what_review_plays_lines_up_with_what_was_analysed(tmp_path, demo_audio, suffix, rate):
    path = tmp_path / f"visit.{suffix}"
    audio = np.interp(np.arange(12 * rate) * 16_000 / rate, np.arange(len(demo_audio)), demo_audio)
    soundfile.write(
        path, np.stack([audio, -audio], 1), rate, **{"format": "OGG", "subtype": "OPUS"} if suffix == "opus" else {}
    )
    spans = [Span(path, 1, 4), Span(path, 6)]
    folder = SessionFolder.create(tmp_path / "session")
    folder.describe(audio=[span.described for span in spans])
    with closing(FileSource(*spans)) as source:
        source.start(folder.audio, lambda _: None, lambda _: None)
        analysed = np.concatenate([source.read() for _ in range(2)])[:, 0]
    sound = SessionAudio(folder, SessionState([SessionEnded(duration_s=9), Redacted(start_s=7, end_s=8)]))
    heard = sound.read(32_000, 96_000)
    assert abs(np.corrcoef(heard[:80_000], analysed[32_000:112_000])[0, 1]) > 0.9
    assert not heard[80_000:].any()
    path.rename(moved := tmp_path / "moved")
    with pytest.raises(InputError, match="has moved"):
        SessionAudio(folder, SessionState())
    folder.relocate_audio(moved.rename(tmp_path / "session" / path.name))
    assert SessionAudio(folder, SessionState()).read(32_000, 16_000).any()
