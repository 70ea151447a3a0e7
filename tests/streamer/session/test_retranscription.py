"""Transcribing again: what it keeps, and what it does when the recording is no longer what was analysed."""

import time
from contextlib import closing

import jiwer
import numpy as np
import pytest
import soundfile

from asd_stream.models.asr.recogniser import TimedWord
from asd_stream.models.asr.recognisers import Recognisers
from asd_stream.models.errors import InputError
from asd_stream.models.identity import ModelIdentity
from asd_stream.streamer.conversation.words import word_forms
from asd_stream.streamer.corrections.applying import apply_correction
from asd_stream.streamer.events.commands import Deleted, Merged, Order, Redacted, RoleCorrected, WordsEdited
from asd_stream.streamer.session.owner import SessionOwner
from asd_stream.streamer.session.retranscription import transcribe_again
from asd_stream.streamer.session.review import Review
from asd_stream.streamer.settings import load_settings
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.storage.store import SessionStore


class Echo:
    """Hears nothing in connected speech, and each clip by itself as the language's code."""

    identity, engine, stretch_s = ModelIdentity(name="stand-in", revision="0"), "whisper", 22
    doubtful_below = 0.5

    def knows(self, language):
        return True

    def connected(self, stretches, language):
        return [[] for _ in stretches]

    def apart(self, clips, earlier, language):
        return [[TimedWord(f" {language}", 0.2, 0.3, 1)] for _ in clips]


def words_in(folder):
    return {word for each in folder.read().utterances for word in each.text.split()}


def transcribe_in_german(folder):
    with closing(SessionOwner(SessionStore(folder))) as owner:
        recognisers = Recognisers([Echo()], Echo(), lambda _: {"de": 1}, lambda _: {"de": 1})
        list(transcribe_again(owner, load_settings(language="de"), recognisers))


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
    assert jiwer.wer(" ".join(word_forms(truth)), " ".join(word_forms(heard))) < 0.25
    assert "tiny" in stored.info().models["asr_again"].name


def test_it_takes_a_new_language_and_a_merge_of_any_length(stored):
    while (first := stored.read().utterances[0]).end_s < 35:
        with SessionStore(stored) as store:
            apply_correction(Merged(id=first.id), store.log, store.evidence)
    transcribe_in_german(stored)
    assert (words_in(stored), stored.read().language) == ({"de"}, "de")


@pytest.mark.parametrize("harm", ["cut short", "zeroed", "overwritten"])
def test_where_the_audio_is_no_longer_what_was_analysed_no_words_change(stored, demo_audio, harm):
    before, audio = stored.read().utterances, demo_audio.copy()
    start, end = (int((each.start_s + each.end_s) * 8_000) for each in (before[20], before[24]))
    audio[start:end] = 0 if harm == "zeroed" else demo_audio[: end - start]
    soundfile.write(stored.audio, audio[:start] if harm == "cut short" else audio, 16_000)
    kept = before[20:] if harm == "cut short" else before[20:25]
    with pytest.raises(InputError, match=f"{len(kept)} of {len(before)} utterances kept their words"):
        transcribe_in_german(stored)
    assert [each for each in stored.read().utterances if each.language != "de"] == kept


def test_another_recording_changes_nothing_and_leaves_undo_as_it_was(stored, demo_audio):
    soundfile.write(stored.audio, np.roll(demo_audio, 777_777), 16_000)
    before = stored.events.read_bytes()
    with pytest.raises(InputError, match="no words were changed"):
        transcribe_in_german(stored)
    assert stored.events.read_bytes() == before


def test_a_quieter_copy_in_another_format_will_do(stored, demo_audio, encode):
    encode(stored.path / "copy.mp3", demo_audio / 4, "libmp3lame", 44_100, "stereo").replace(stored.audio)
    transcribe_in_german(stored)
    assert words_in(stored) == {"de"}
