"""Name a new session folder in a study."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.study.folder import OWN_FILES

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def free_names(jobs: Iterable[Job], study: Path) -> Iterator[str]:
    """For each job, a name that nothing in the study has."""
    taken = {*OWN_FILES, *(_folded(path.name) for path in study.iterdir())}
    for job in jobs:
        name = next(name for name in _names(job) if _folded(name) not in taken)
        taken.add(_folded(name))
        yield name


def _names(job: Job) -> Iterator[str]:
    """Candidates, best first. Each can name a folder on Windows, macOS and Linux."""
    file = job.stored or job.parts[0].files[0]
    details = "-".join(filter(None, (job.facts.participant, job.facts.visit))) or file.parent.name
    for number in count():
        name = f"{job.name[:60]}-{details[:20] if number == 1 else number}" if number else job.name[:80]
        name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name).strip(". ")
        if name and not _RESERVED.fullmatch(name):
            yield name
        elif name:
            yield f"_{name}"


def _folded(name: str) -> str:
    """Two names that differ only in case or in how accents are stored are one name on some systems."""
    return unicodedata.normalize("NFC", name).casefold()
