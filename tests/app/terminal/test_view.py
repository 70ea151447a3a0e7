"""The live view, drawn on a console of a fixed size."""

import pytest
from rich.console import Console

from asd_stream.streamer.audio.sources import FileSource
from asd_stream.streamer.events.capture import SessionStarted
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.events.transcript import Provisional
from asd_stream.streamer.session.run import SessionRun
from asd_stream.terminal.view import View


@pytest.fixture
def session(clip, settings, tmp_path):
    with SessionRun(FileSource(clip), settings, Facts(), tmp_path / "out") as session:
        yield session


def drawn(view):
    console = Console(width=80, height=20, color_system=None)
    with console.capture() as captured:
        console.print(view)
    return captured.get()


def test_provisional_words_are_marked_and_shown_as_text(session):
    view = View(session, "address")
    session.log.append(Provisional(start_s=61, end_s=62, text="[bold]I\x1b saw"))
    assert "[bold]I saw (provisional)" in drawn(view)
    session.log.append(Provisional(start_s=61, end_s=63, text=""))
    assert "provisional" not in drawn(view)


def test_whatever_is_typed_gets_an_answer(session):
    view = View(session, "address")
    session.log.append(SessionStarted(source="file", name="clip.wav", facts=Facts()))
    for typed, answer in (("9,5", "Done: age 9,5"), ("-3", "neither"), ("swop", "neither"), ("pause", "cannot")):
        view.obey(typed)
        assert answer in drawn(view)
    assert session.log.state.facts.age == 9.5


def test_typing_stays_on_the_screen_and_can_be_taken_back(session):
    view = View(session, "address")
    session.log.append(SessionStarted(source="file", name="clip.wav", facts=Facts()))
    view.keyboard.press("19\x7f\x1b[D\x1b[3~2")
    assert "> 12" in drawn(view)
    view.keyboard.press("\r\n")
    assert session.log.state.facts.age == 12
    assert "> 12" not in drawn(view)
