"""Estimates, roles and words as the terminal shows them."""

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from asd_stream.streamer.events.transcript import DOUBTFUL_ROLE, Utterance
from asd_stream.streamer.state.session_state import SessionState
from asd_stream.streamer.storage.report import percent


def estimates_panel(state: SessionState) -> RenderableType:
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


def role_text(utterance: Utterance) -> str:
    return utterance.role + "?" * (utterance.role_confidence < DOUBTFUL_ROLE)


def words_text(utterance: Utterance) -> str:
    return printable(utterance.text) or "(vocalisation)"


def printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
