"""What a session shows in the terminal: a live view, plain lines, or JSON."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import TYPE_CHECKING

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from asd_stream.models.errors import AsdStreamError
from asd_stream.streamer.events.base import Event
from asd_stream.streamer.events.capture import Alarm, Level, SessionEnded
from asd_stream.streamer.events.commands import AgeGiven, Blinded, Command, Paused, RolesSwapped
from asd_stream.streamer.events.transcript import DOUBTFUL_ROLE, Relabelled, Utterance
from asd_stream.streamer.session.run import SessionRun
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.storage.report import clock, percent
from asd_stream.terminal.keyboard import Keyboard

if TYPE_CHECKING:
    pass

_COLOURS = {"child": "cyan", "adult": "yellow", "other": "magenta"}
_TYPED: dict[str, Command] = {
    "swap": RolesSwapped(),
    "pause": Paused(),
    "resume": Paused(paused=False),
    "hide": Blinded(),
    "reveal": Blinded(blind=False),
}


def say(message: str) -> None:
    with suppress(OSError):
        print(message, file=sys.stderr)


def _print_events(log: Log, text_of: Callable[[Event], str | None]) -> None:
    def show(event: Event) -> None:
        try:
            if text := text_of(event):
                print(text, flush=True)
        except OSError:  # The reader has gone, which is no reason to end a session.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    log.listeners.append(show)


def print_json(log: Log) -> None:
    _print_events(log, lambda event: log.lines[event.seq - 1].decode())


def print_lines(log: Log) -> None:
    """For a pipe or a file. An utterance whose role changes is printed again."""
    printed: dict[int, str] = {}

    def line(utterance: Utterance) -> str:
        revised = "  (revised)" if utterance.id in printed else ""
        printed[utterance.id] = utterance.role
        return f"{clock(utterance.start_s)}  {_role(utterance):6}  {_words(utterance)}{revised}"

    def text_of(event: Event) -> str | None:
        match event:
            case Utterance():
                return line(event)
            case Relabelled():
                return "\n".join(
                    line(log.state.transcript.by_id[each.id])
                    for each in event.labels
                    if each.role != printed.get(each.id)
                )
            case Alarm():
                return f"{clock(event.at_s)}  {event.message}"
            case SessionEnded() if log.state.estimates.latest:
                console = Console(width=100, color_system=None)
                with console.capture() as captured:
                    console.print(_estimates(log.state))
                return captured.get().rstrip()
        return None

    _print_events(log, text_of)


@contextmanager
def show_live(session: "SessionRun", url: str) -> Iterator[None]:
    view = View(session, url)
    with view.keyboard.listening(), Live(view, screen=True, refresh_per_second=2):
        yield
    if session.log.state.estimates.latest:
        with suppress(OSError):
            Console().print(_estimates(session.log.state))


class View:
    def __init__(self, session: "SessionRun", url: str) -> None:
        self._session, self._url = session, url
        self._level: Level | None = None
        self._reply = ""
        self.keyboard = Keyboard(self.obey)
        session.log.listeners.append(self._note_level)

    def obey(self, typed: str) -> None:
        try:
            self._session.submit(_TYPED.get(typed) or AgeGiven(age=float(typed.replace(",", "."))))
        except ValueError:
            self._reply = f"'{typed}' is neither a command nor an age in years."
        except (AsdStreamError, OSError) as error:
            self._reply = str(error)
        else:
            self._reply = f"Done: {typed if typed in _TYPED else f'age {typed}'}."

    def _note_level(self, event: Event) -> None:
        if isinstance(event, Level):
            self._level = event

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        with self._session.log.lock:
            state = self._session.log.state
            head, foot = self._head(state), self._foot(state)
            latest = list(islice(reversed(state.transcript.by_id.values()), console.height))
            provisional = state.transcript.provisional
        table = Table.grid(padding=(0, 2))
        for width in (None, 6, None):
            table.add_column(min_width=width)
        for each in reversed(latest):
            table.add_row(Text(clock(each.start_s), "dim"), Text(_role(each), _COLOURS[each.role]), Text(_words(each)))
        if provisional:
            words = f"{_printable(provisional.text)} (provisional)"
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
        status = Text("Demo: synthetic voices" if source.kind == "demo" else _printable(source.name), "bold")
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
        parts = [_estimates(state)] if state.estimates.latest else []
        if state.estimates.latest and state.estimates.latest.needs_age:
            parts.append(Text("Type the participant's age in years, then Enter.", "bold"))
        saved = f"Saved in {self._session.folder.path}. Ctrl-C quits." if state.ended else "Ctrl-C ends the session."
        pausing = "pause, resume, " if self._session.source.live and not state.ended else ""
        answer = f"> {self.keyboard.typed}" if self.keyboard.typed else self._reply
        parts += [Text(answer, "bold")] if answer else []
        return Group(*parts, Text(f"{saved} Type swap (roles), {pausing}hide or reveal, then Enter.", "dim"))


def _estimates(state: SessionState) -> RenderableType:
    if state.estimates.blind or not (estimate := state.estimates.latest):
        return Panel("Hidden until someone reveals them.", title="ADOS item estimates", title_align="left")
    table = Table.grid(padding=(0, 2))
    for name, item in estimate.items.items():
        chances = "  ".join(f"{code}: {percent(chance):>4}" for code, chance in enumerate(item.probabilities))
        low, high = item.interval
        table.add_row(Text(name, "bold"), f"expected {item.expected:.1f}", f"80% in {low} to {high}", chances)
    for name, reason in estimate.withheld_items.items():
        table.add_row(Text(name, "bold"), "withheld", "", Text(reason))
    parts: list[RenderableType] = [Text(estimate.reason) if estimate.reason else table]
    if estimate.out_of_scope:
        parts.append(Text("For research only: this participant is outside the model's scope.", "bold red"))
    parts.append(Text(f"{estimate.basis} {estimate.notice}", "dim"))
    status, heard = (
        "stale" if state.estimates.stale else estimate.status,
        f", {estimate.exchanges} exchanges" * bool(estimate.items),
    )
    return Panel(Group(*parts), title=f"ADOS item estimates: {status}{heard}", title_align="left")


def _role(utterance: Utterance) -> str:
    return utterance.role + "?" * (utterance.role_confidence < DOUBTFUL_ROLE)


def _words(utterance: Utterance) -> str:
    return _printable(utterance.text) or "(vocalisation)"


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
