"""The full-screen view of a session, for a run in a terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.live import Live
from rich.table import Table
from rich.text import Text

from asd_stream.streamer.events.capture import Level
from asd_stream.streamer.events.commands import AgeGiven, Blinded, Command, Paused, RolesSwapped
from asd_stream.streamer.faults import explain
from asd_stream.streamer.session.run import SessionRun
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.log import LogReader
from asd_stream.streamer.storage.report import clock
from asd_stream.terminal.formatting import estimates_panel, printable, role_text, words_text
from asd_stream.terminal.keyboard import Keyboard

_COLOURS = {"child": "cyan", "adult": "yellow", "other": "magenta"}
_TYPED: dict[str, Command] = {
    "swap": RolesSwapped(),
    "pause": Paused(),
    "resume": Paused(paused=False),
    "hide": Blinded(),
    "reveal": Blinded(blind=False),
}


@contextmanager
def show_live(session: SessionRun, url: str) -> Iterator[None]:
    view = View(session, url)
    with view.keyboard.listening(), Live(view, screen=True, refresh_per_second=2):
        yield
    if session.log.state.estimates.latest:
        Console().print(estimates_panel(session.log.state))


class View:
    """The whole screen, which rich draws twice a second on a thread of its own. It follows the session's log."""

    def __init__(self, session: SessionRun, url: str) -> None:
        self._session, self._url = session, url
        self._reader = LogReader(session.handle.lines)
        self._level: Level | None = None
        self._reply = ""
        self.keyboard = Keyboard(self.obey)

    def obey(self, typed: str) -> None:
        try:
            self._session.submit(_TYPED.get(typed) or AgeGiven(age=float(typed.replace(",", "."))))
        except ValueError:
            self._reply = f"'{typed}' is neither a command nor an age in years."
        except Exception as error:
            self._reply = f"{explain(error)}."
        else:
            self._reply = f"Done: {typed if typed in _TYPED else f'age {typed}'}."

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for event in self._reader.new_events():
            if isinstance(event, Level):
                self._level = event
        state = self._reader.state
        head, foot = self._head(state), self._foot(state)
        latest = list(islice(reversed(state.transcript.by_id.values()), console.height))
        table = Table.grid(padding=(0, 2))
        for width in (None, 6, None):
            table.add_column(min_width=width)
        for each in reversed(latest):
            table.add_row(
                Text(clock(each.start_s), "dim"), Text(role_text(each), _COLOURS[each.role]), Text(words_text(each))
            )
        if provisional := state.transcript.provisional:
            words = f"{printable(provisional.text)} (provisional)"
            table.add_row(clock(provisional.start_s), "…", Text(words), style="dim italic")
        top, middle, bottom = (
            console.render_lines(part, options.reset_height(), new_lines=True) for part in (head, table, foot)
        )
        room = max(1, console.height - len(top) - len(bottom))
        blank = console.render_lines(Text(), options.reset_height(), new_lines=True)
        for line in [*top, *middle[-room:], *blank * (room - len(middle)), *bottom]:
            yield from line

    def _head(self, state: SessionState) -> RenderableType:
        source = self._session.source
        status = Text("Demo: synthetic voices" if source.kind == "demo" else printable(source.name), "bold")
        if state.ended:
            status.append(f"  ended at {clock(state.ended.duration_s)}", "green")
        elif level := self._level:
            bars = min(12, max(0, round((level.peak_db + 60) / 5)))
            status.append(f"  {clock(level.at_s)}  level {'█' * bars:·<12}  lag {level.lag_s:.1f} s", "not bold")
        if state.capture.paused:
            status.append("  PAUSED: nothing is recorded", "reverse")
        if not state.estimates.latest:
            status.append("  recording while the models load", "not bold")
        latest = {alarm.kind: alarm for alarm in state.capture.alarms}.values()
        recent = [each for each in latest if each.active or (self._level and self._level.at_s - (each.at_s or 0) < 10)]
        alarms = [Text(f"! {each.message}", "bold white on red" if each.active else "bold") for each in recent]
        return Group(status, Text(f"Dashboard: {self._url}", "dim"), *alarms, Text())

    def _foot(self, state: SessionState) -> RenderableType:
        parts = [estimates_panel(state)] if state.estimates.latest else []
        if state.estimates.latest and state.estimates.latest.needs_age:
            parts.append(Text("Type the participant's age in years, then Enter.", "bold"))
        saved = f"Saved in {self._session.folder.path}. Ctrl-C quits." if state.ended else "Ctrl-C ends the session."
        pausing = "pause, resume, " if self._session.source.live and not state.ended else ""
        answer = f"> {self.keyboard.typed}" if self.keyboard.typed else self._reply
        parts += [Text(answer, "bold")] if answer else []
        return Group(*parts, Text(f"{saved} Type swap (roles), {pausing}hide or reveal, then Enter.", "dim"))
