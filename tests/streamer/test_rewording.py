"""A second pass and a change of language, among a person's corrections."""

import pytest

from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.asr.transcription import Transcribed
from asd_stream.streamer.events.commands import Marked, RoleCorrected, Undone, WordsEdited
from asd_stream.streamer.events.transcript import Language, Word
from asd_stream.streamer.storage.store import SessionStore


def heard(text, language="en"):
    return Transcribed(None, (Word(text=text, start_s=0, end_s=0, probability=1),), language, "whisper")


@pytest.fixture
def analysis(stored):
    with SessionStore(stored) as store:
        yield Analysis(store.log, store.evidence)


def test_new_words_leave_typed_ones_and_outlast_the_undoing_of_a_role(analysis):
    transcript = analysis.log.state.transcript
    analysis.correct(WordsEdited(id=1, text="Typed."))
    analysis.correct(RoleCorrected(id=2, role="other"))
    analysis.reword({1: heard("Settled."), 2: heard("Settled.")})
    assert [(transcript.by_id[id_].role, transcript.by_id[id_].text) for id_ in (1, 2)] == [
        ("adult", "Typed."),
        ("other", "Settled."),
    ]
    assert (transcript.first_version[2].role, transcript.first_version[2].text) == ("child", "Settled.")
    analysis.correct(Undone())
    assert (transcript.by_id[2].role, transcript.by_id[2].text) == ("child", "Settled.")


@pytest.mark.parametrize("named", [False, True])
def test_unless_it_is_named_the_language_follows_the_speech_that_counts(analysis, named):
    state = analysis.log.state
    analysis.log.append(Language(code="en", heard=not named))
    analysis.reword({each.id: heard("Yes.") if each.id > 30 else heard("Sí.", "es") for each in state.utterances})
    languages = [state.language]
    for correction in (Marked(kind="excluded", text="", start_s=0, end_s=state.utterances[29].end_s), Undone()):
        analysis.correct(correction)
        languages.append(state.language)
    assert languages == (["en"] * 3 if named else ["es", "en", "es"])


@pytest.mark.parametrize(("typed", "language"), [("Ven aquí, mamá.", "es"), ("Then a key.", None)])
def test_a_line_that_is_typed_anew_is_in_the_sessions_language(analysis, typed, language):
    analysis.reword({2: heard("Ven aquí, mami.", "es")})
    analysis.correct(WordsEdited(id=2, text=typed))
    assert analysis.log.state.transcript.by_id[2].language == language
