"""From the inputs and the table of codes to a cohort: join them, show the join, and make what sessions are missing."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from asd_stream.models.score.calibration import Items
from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.batch.running import run_jobs
from asd_stream.offline.training.data.code_table import CodeTable
from asd_stream.offline.training.data.cohort import Cohort, ScoredSession
from asd_stream.offline.training.data.entered import entered_codes
from asd_stream.offline.training.data.joining import Match, join
from asd_stream.offline.training.progress import tracked
from asd_stream.streamer.conversation.tracker import ConversationTracker
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.participants import Spellings, participant_key
from asd_stream.streamer.scoring.scope import too_little
from asd_stream.streamer.settings import Settings
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.validation import validated


@dataclass(frozen=True)
class Pairing:
    """Known before any model runs."""

    jobs: Mapping[str, Job]
    labels: CodeTable | None
    """None if the codes were entered in review."""
    items: Items
    matches: Sequence[Match]
    left_out: Sequence[str]

    @property
    def participants(self) -> list[str]:
        return [match.participant for match in self.matches]


def pair(jobs: Sequence[Job], labels: CodeTable | None, targets: Items) -> Pairing:
    named = dict(_named([job for job in jobs if not job.error]))
    if labels:
        joined, items = join({name: job.facts for name, job in named.items()}, labels), labels.items
    else:
        joined, items = entered_codes(named, targets)
    unreadable = [f"{job.name}: {job.error}" for job in jobs if job.error]
    return Pairing(named, labels, items, joined.matches, unreadable + joined.left_out)


def preview(pairing: Pairing) -> Iterator[str]:
    """Lines that show how the table was read, and which row went to which session."""
    if headings := pairing.labels.headings if pairing.labels else {}:
        yield "Columns: " + ", ".join(f"{field} = {heading!r}" for field, heading in headings.items())
    if headings and (absent := [item for item in pairing.items if item not in headings]):
        yield f"No column for {', '.join(absent)}. If there is one, name it with --column {absent[0]}=HEADING."
    rows = [["session", "participant", "visit", "row", "raters", "age", *pairing.items]]
    for match in pairing.matches:
        facts, line = pairing.jobs[match.session].facts, match.label.row.line if match.label else np.nan
        numbers = [line, len(match.ratings.keys() - {None}), facts.age or match.age() or np.nan, *match.codes]
        visit = facts.visit or match.text("visit") or "-"
        rows.append([match.session, match.participant, visit, *("-" if np.isnan(n) else f"{n:g}" for n in numbers)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    yield from (f"Left out: {line}" for line in pairing.left_out)
    if nameless := sum(
        not (pairing.jobs[each.session].facts.participant or each.text("participant")) for each in pairing.matches
    ):
        yield f"{nameless} sessions have no participant, so each counts as another person. Add a participant column."
    yield f"{len(pairing.matches)} sessions of {len(set(pairing.participants))} participants have codes."


def gather(pairing: Pairing, study: Path, settings: Settings) -> Cohort:
    """Session folders are used where they lie. Recordings and transcripts become folders in `study`, once."""
    jobs = {match.session: _labelled(pairing.jobs[match.session], match) for match in pairing.matches}
    folders = {name: job.stored for name, job in jobs.items() if job.stored}
    sessions, left_out = [], list(pairing.left_out)
    if new := {name: job for name, job in jobs.items() if not job.stored}:
        for name, outcome in zip(new, run_jobs(list(new.values()), study, settings, estimates=False), strict=True):
            if outcome.folder:
                folders[name] = outcome.folder
            else:
                left_out.append(f"{name}: {outcome.error}")
    spellings = Spellings()
    for match in tracked([match for match in pairing.matches if match.session in folders], "Reading sessions"):
        session = _read(SessionFolder.open(folders[match.session]), match, pairing, spellings)
        if reason := too_little(len(session.exchanges), session.roles):
            left_out.append(f"{session.name}: {reason}")
        else:
            sessions.append(session)
    return Cohort(sessions, left_out)


def _labelled(job: Job, match: Match) -> Job:
    """A new folder must name its participant, or `forget` could not find it."""
    facts = job.facts.model_dump() | {"participant": match.participant, "age": job.facts.age or match.age()}
    return replace(
        job,
        facts=validated(Facts, facts, match.label.row.where if match.label else match.session),
        told=job.told | {"participant"},
    )


def _named(jobs: Sequence[Job]) -> Iterator[tuple[str, Job]]:
    """Sessions that share a name are told apart by a number."""
    totals, seen = Counter(job.name for job in jobs), Counter[str]()
    for job in jobs:
        seen[job.name] += 1
        yield (f"{job.name} ({seen[job.name]})" if totals[job.name] > 1 else job.name), job


def _read(folder: SessionFolder, match: Match, pairing: Pairing, spellings: Spellings) -> ScoredSession:
    """The table fills in what the session does not say. `spellings` keeps Lee and LEE one examiner."""
    state, info = folder.read(), folder.info()
    conversation = ConversationTracker(state.language)
    conversation.revise(state.utterances, state.timeline)
    filled: dict[str, object] = {
        "age": state.facts.age or match.age(),
        "visit": state.facts.visit or match.text("visit"),
    }
    for name in ("examiner", "module"):
        text = getattr(state.facts, name) or match.text(name)
        filled[name] = text and spellings.of(text)
    return ScoredSession(
        name=match.session,
        participant=match.participant,
        facts=state.facts.model_copy(update=filled),
        codes=match.codes,
        items=pairing.items,
        ratings=match.ratings,
        exchanges=conversation.exchanges,
        folder=folder,
        sex=pairing.labels.sexes.get(participant_key(match.participant)) if pairing.labels else None,
        language=state.language,
        roles=state.roles,
        human_transcript=bool(state.started and state.started.source == "transcript"),
        # A session that the batch of 0.1.0 made does not say that it ran unattended.
        shown_live=state.estimates.shown_live and not (info.batch and not info.copied_events),
    )
