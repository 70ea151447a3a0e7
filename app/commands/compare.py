"""Check sessions against human transcripts: word errors, diarization error and each measure."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asd_stream.models.errors import InputError, SettingsError
from asd_stream.options.reading import add_reading, reading_from
from asd_stream.terminal.messages import say

if TYPE_CHECKING:
    from asd_stream.streamer.storage.folder import SessionFolder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("session", type=Path, metavar="DIR", help="a session's folder, or a folder of them")
    parser.add_argument(
        "references", nargs="+", type=Path, metavar="REFERENCE", help="transcripts, or a folder, named as the sessions"
    )
    parser.add_argument(
        "--collar", type=float, default=0.25, metavar="S", help="seconds forgiven on each side of a boundary; 0.25"
    )
    parser.add_argument("--json", action="store_true", help="print every figure, and each session's own, as JSON")
    add_reading(parser, folders=False)


def run(options: Namespace) -> int:
    from asd_stream.offline.batch.planning import session_folders
    from asd_stream.offline.comparing import compare, results_of

    if not 0 <= options.collar <= 10:
        raise SettingsError("--collar should be from 0 to 10 seconds.")
    folders, reading, comparisons = session_folders([options.session]), reading_from(options), []
    pairs = _paired(folders, options.references)
    for folder, paths in pairs:
        try:
            comparisons.append(compare(folder, paths, reading, options.collar))
        except InputError as error:
            say(f"asd-stream: {error}")
    if len(pairs) < len(folders):
        say(f"{len(folders) - len(pairs)} of {len(folders)} sessions have no reference of their name.")
    pooled = [each for each in comparisons if not each.imported] or comparisons
    if imported := len(comparisons) - len(pooled):
        say(f"{imported} of {len(folders)} sessions are human transcripts, left out so as not to flatter the rest.")
    if pooled:
        results = results_of(pooled) | {"collar_s": options.collar}
        print(json.dumps(results, indent=2, ensure_ascii=False) if options.json else _shown(results))
    return int(len(comparisons) < len(pairs))


def _paired(folders: Sequence["SessionFolder"], references: Sequence[Path]) -> list[tuple["SessionFolder", list[Path]]]:
    """One session takes all the files that are named. Otherwise each takes the one with its own name."""
    from asd_stream.offline.formats.reading import SUFFIXES

    if len(folders) == 1 and not any(map(Path.is_dir, references)):
        return [(folders[0], list(references))]
    files = [path for each in references for path in (sorted(each.rglob("*")) if each.is_dir() else [each])]
    pairs = []
    for folder in folders:
        found = [path for path in files if path.stem == folder.path.name and path.suffix.lower() in SUFFIXES]
        if len(found) > 1:
            raise InputError(f"{found[0]} and {found[1]} could each be the reference. Name the files that you mean.")
        pairs += [(folder, found)] if found else []
    if not pairs:
        raise InputError(f"No reference is named as a session is, such as {folders[0].path.name}.cha.")
    return pairs


def _shown(results: dict[str, Any]) -> str:
    from asd_stream.streamer.conversation.measures import MEASURES

    def percent(rate: float | None) -> str:
        return "" if rate is None else f"{rate:.1%}"

    lines, count = [], len(results["sessions"])
    if results["words"]["all"]["words"]:
        lines.append(f"{'Words':14}{'WER':>8}{'reference':>11}{'wrong':>8}{'missed':>8}{'added':>8}")
        for whose, each in results["words"].items():
            counts = "{words:11}{substitutions:8}{deletions:8}{insertions:8}".format(**each)
            lines.append(f"{whose.replace('all', 'roles ignored'):14}{percent(each['wer']):>8}{counts}")
    if (time := results["diarization"])["der"] is None:
        lines += ["", "No diarization error: it needs times in both."]
    else:
        lines += [
            "",
            f"Diarization error {time['der']:.1%}: missed {time['missed']:.1%}, false alarm {time['false_alarm']:.1%}, "
            f"confusion {time['confusion']:.1%}. Given the wrong role: {time['wrong_role']:.1%}.",
            f"These are shares of {time['speech_s']:.0f} s of speech, with a collar of {results['collar_s']:g} s.",
        ]
    if count > 1:
        lines += ["", f"{'Session':42}{'WER':>10}{'DER':>11}{'wrong role':>12}"]
        for name, each in results["sessions"].items():
            wer, time = percent(each["words"]["all"]["wer"]), each["diarization"]
            lines.append(f"{name:42}{wer:>10}{percent(time['der']):>11}{percent(time['wrong_role']):>12}")
    title = "Measure" if count == 1 else f"Means of {count} sessions"
    head = f"{title:42}{'session':>10}{'reference':>11}{'difference':>12}"
    lines += ["", head + (f"{'absolute':>10}{'ICC':>7}{'n':>5}" if count > 1 else "")]
    measures = {measure.name: measure for measure in MEASURES}
    for each in results["measures"]:
        measure = measures[each["measure"]]
        digits = max(measure.digits, int(count > 1))
        label = ", ".join(filter(None, (measure.label, measure.unit)))
        line = f"{label:35}{each['side']:7}{each['session']:10.{digits}f}{each['reference']:11.{digits}f}"
        line += f"{each['difference']:+z12.{digits}f}"
        if count > 1:
            icc = "" if each["icc"] is None else f"{each['icc']:z.2f}"
            line += f"{each['absolute_difference']:10.{digits}f}{icc:>7}{each['n']:5}"
        lines.append(line)
    return "\n".join(lines).strip()
