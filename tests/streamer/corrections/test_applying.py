"""Corrections, undoing them, and replaying the log that they leave."""

import random
from contextlib import closing

import numpy as np
import pytest

from asd_stream.models.acoustics import DESCRIPTORS
from asd_stream.models.errors import InputError
from asd_stream.streamer.analysis import Analysis
from asd_stream.streamer.asr.transcription import Transcribed
from asd_stream.streamer.events.capture import SessionEnded
from asd_stream.streamer.events.commands import (
    Deleted,
    Merged,
    RoleCorrected,
    Split,
    Undone,
    Unmarked,
    WordsEdited,
)
from asd_stream.streamer.events.transcript import Word
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.evidence import Evidence
from asd_stream.streamer.storage.log import Log, read_events
from asd_stream.streamer.storage.summary import summary_of


def begun(utterances, path=None, evidence=None):
    log = Log(path)
    for event in (*utterances, SessionEnded(duration_s=100)):
        log.append(event)
    analysis = Analysis(log, evidence or Evidence())
    analysis.update_measures()
    return analysis, log


def lines(state):
    return [(each.role, each.text, each.start_s, each.end_s) for each in state.utterances]


def snapshot(state):
    whole = state.measures[None].model_dump(exclude={"seq"})
    return (
        state.utterances,
        whole,
        state.facts,
        state.decisions.marks,
        state.decisions.corrected_roles,
        state.decisions.named_voices,
        state.decisions.edited,
    )


@pytest.mark.parametrize("seed", range(25))
def test_any_corrections_replay_from_the_log_and_undo_to_the_start(talk, any_correction, tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "events.jsonl"
    path.touch()
    script = [(("adult", "child")[at % 2], f"Line {at} is here.", 2 * at, 2 * at + 1.5) for at in range(30)]
    analysis, log = begun(talk(*script), path)
    before = [snapshot(SessionState(read_events(path)))]
    for _ in range(25):
        correction, length = any_correction(chance, log.state), len(log.lines)
        try:
            analysis.correct(correction)
        except InputError:
            assert len(log.lines) == length
            continue
        replayed = snapshot(SessionState(read_events(path)))
        assert replayed == snapshot(log.state)
        if correction.type == "undone":
            before.pop()
            assert replayed == before[-1]
        else:
            before.append(replayed)
    assert [each.text for each in log.state.transcript.first_version.values()] == [line[1] for line in script]
    log.close()
    with closing(Log(path)) as reopened:
        analysis = Analysis(reopened, Evidence())
        while reopened.state.corrections.undos:
            analysis.correct(Undone())
        assert snapshot(reopened.state) == before[0]
        assert summary_of(reopened.state)["corrected"]["utterances"] == 0


def test_a_split_cuts_between_timed_words_and_shares_out_the_evidence(talk):
    timed = [(" Is", 1, 1.2), (" it?", 1.2, 1.5), (" Yes.", 2, 3)]
    words = [Word(text=text, start_s=start_s, end_s=end_s, probability=1) for text, start_s, end_s in timed]
    evidence = Evidence()
    pitches = np.float32([100] * 10 + [120] * 30 + [200] * 10 + [0] * 50 + [300] * 100)
    evidence.put_descriptors(1, np.tile(pitches[:, None], DESCRIPTORS))
    analysis, log = begun(talk(("adult", "Is it? Yes.", 1, 3, {"words": words})), evidence=evidence)
    analysis.correct(Split(id=1, at=7))
    first, second = log.state.utterances
    analysis.correct(RoleCorrected(id=second.id, role="child"))
    assert lines(log.state) == [("adult", "Is it?", 1, 1.5), ("child", "Yes.", 2, 3)]
    assert [(each.pitch_hz, each.pitch_range_st) for each in (first, second)] == [(120, 12), (300, 0)]
    analysis.correct(Merged(id=first.id))
    assert lines(log.state) == [("adult", "Is it? Yes.", 1, 3)]
    assert log.state.utterances[0].words == tuple(words)


def test_editing_a_transcribers_line_keeps_their_retracing_out_of_the_count(talk):
    analysis, log = begun(talk(("child", "um I I want it", None, None, {"tokens": ("I", "want", "it")})))
    analysis.correct(WordsEdited(id=1, text="um I I want it  now"))
    assert log.state.transcript.by_id[1].tokens == ("i", "want", "it", "now")
    assert log.state.measures[None].child["words"]["value"] == 4


def test_the_machine_never_replaces_a_persons_words(talk):
    analysis, log = begun(talk(("child", "one", 0, 1), ("child", "two", 2, 3), ("child", "three", 4, 5)))
    analysis.correct(WordsEdited(id=1, text="won"))
    analysis.correct(Deleted(id=2))
    analysis.reword(
        dict.fromkeys((1, 2, 3), Transcribed(None, (Word(text=" again", start_s=0, end_s=1, probability=1),)))
    )
    assert [each.text for each in log.state.utterances] == ["won", "again"]


@pytest.mark.parametrize(
    "correction", [Deleted(id=9), Merged(id=1), Split(id=1, at=0), Unmarked(id=1), Undone()], ids=str
)
def test_what_cannot_be_done_is_refused(talk, correction):
    analysis, _ = begun(talk(("child", "Only this.", 0, 1)))
    with pytest.raises(InputError):
        analysis.correct(correction)
