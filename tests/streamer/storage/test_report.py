import re

import pytest
from markupsafe import escape

from asd_stream.cli import main
from asd_stream.streamer.events.capture import SessionStarted
from asd_stream.streamer.events.commands import Blinded, Marked
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.log import Log, read_events
from asd_stream.streamer.storage.report import render_report
from asd_stream.streamer.storage.summary import summary_of
from asd_stream.terminal.printing import BackgroundPrinter


def test_the_report_stands_alone_and_holds_the_transcript_only_on_request(stored, tmp_path, capsys):
    filed, state = (stored.path / "report.html").read_text(encoding="utf-8"), stored.read()
    for expected in (
        escape(state.estimates.latest.basis),
        "openai/whisper-tiny",
        "LENA",
        f">{state.measures[None].child['words']['value']}<",
    ):
        assert expected in filed
    assert "Saturn" not in filed
    assert not re.search(r"<script|https?:|src=|@import", filed)
    command = ["report", str(stored.path), "--transcript", "--out", str(tmp_path / "full.html")]
    assert main(command) == 0
    assert "Saturn" in (tmp_path / "full.html").read_text(encoding="utf-8")
    assert main(command) == 1
    assert "Give another --out" in capsys.readouterr().err


def test_blind_hides_the_estimates_in_the_report_and_the_terminal(stored, capfd):
    first, *rest = read_events(stored.events)
    log = Log()
    printer = BackgroundPrinter(log.lines, as_json=False)
    for event in (first, Blinded(), *rest):
        log.append(event)
    printer.finish()
    printed = capfd.readouterr().out
    assert "Hidden until" in printed
    assert "OINF" not in render_report(log.state, None) + printed
    assert summary_of(log.state)["estimates_shown"] == {"ever": False, "during_session": False}
    log.append(Blinded(blind=False))
    assert "OINF" in render_report(log.state, None)
    assert summary_of(log.state)["estimates_shown"] == {"ever": True, "during_session": False}
    assert summary_of(stored.read())["estimates_shown"] == {"ever": True, "during_session": True}


def test_an_empty_or_untimed_session_has_a_report(talk):
    started = SessionStarted(source="transcript", name="visit.cha", facts=Facts())
    assert "None was made" in render_report(SessionState(), None)
    untimed = SessionState([started, *talk(("child", "Hello there")), Marked(id=1, kind="note", text="Shy")])
    html = render_report(untimed, None, transcript=True)
    assert ("Hello there" in html, "Shy" in html, "Timeline" in html) == (True, True, False)


@pytest.mark.parametrize(
    ("unattended", "hidden", "said"),
    [
        (False, True, r"hidden until 02:\d\d of 0"),
        (False, False, r"not hidden, and first shown at 0[01]:\d\d of 0"),
        (True, False, "first shown after the session"),
    ],
)
def test_the_report_says_when_the_estimates_were_first_shown(stored, unattended, hidden, said):
    first, *rest = read_events(stored.events)
    late = next(at for at, each in enumerate(rest) if each.type == "utterance" and each.start_s > 120)
    during = [Blinded(), *rest[: late + 1], Blinded(blind=False), *rest[late + 1 :]] if hidden else rest
    state = SessionState([first.model_copy(update={"unattended": unattended}), *during])
    assert re.search(said, html := render_report(state, None))
    assert "assumes an autistic participant, and cannot screen" in html
    assert summary_of(state)["estimates_shown"]["during_session"] != unattended


def test_the_demo_shows_all_four_items(stored):
    assert list(stored.read().estimates.latest.items) == ["OINF", "CONV", "INS", "ARSC"]
