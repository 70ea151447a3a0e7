"""Analyse a whole study: recordings, transcripts, folders or a manifest.

Writes a session folder for each input, with sessions.csv, dictionary.csv and cohort.html.
Run again, it does only what has changed, and keeps every correction.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from asd_stream.options.analysis import add_facts, add_settings, facts_from, settings_from
from asd_stream.options.reading import add_reading, language_from, reading_from
from asd_stream.terminal.messages import say

_TOTALS = {
    "done": "analysed",
    "reworded": "transcribed again",
    "scored": "updated",
    "unchanged": "unchanged",
    "kept": "kept for their corrections",
    "failed": "failed",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="a file, folder or manifest")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the study's folder")
    parser.add_argument("--measures-only", action="store_true", help="give transcripts no estimates, for now")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    add_reading(parser)
    add_facts(parser)
    add_settings(parser)


def run(options: Namespace) -> int:
    from asd_stream.offline.batch.planning import plan
    from asd_stream.offline.batch.running import run_jobs
    from asd_stream.offline.study.folder import PAGE, TABLE

    settings = settings_from(options)
    language = language_from(options, settings)
    jobs = plan(options.inputs, facts_from(options), reading_from(options), language=language, out=options.out, say=say)
    outcomes = run_jobs(jobs, options.out, settings, estimates=not options.measures_only, scheduler=options.scheduler)
    counts = Counter[str](outcome.status for outcome in outcomes)
    totals = ", ".join(f"{counts[status]} {words}" for status, words in _TOTALS.items() if counts[status])
    say(f"{totals}." + (f" See {options.out / TABLE} and {options.out / PAGE}" if options.out.exists() else ""))
    return int(counts["failed"] > 0)
