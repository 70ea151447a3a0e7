"""Choose each job's folder in a study: the one it had before, or else a free name."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from asd_stream.models.errors import InputError
from asd_stream.offline.batch.jobs import Job
from asd_stream.offline.batch.stamps import origin_of
from asd_stream.offline.study.folder import OWN_FILES
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.info import BatchOrigin, BatchStamp

_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def folders_for(jobs: Sequence[Job], study: Path) -> list[Path]:
    stamps: dict[str, BatchStamp] = {}
    for path in sorted(study.iterdir()):
        with suppress(InputError):
            if stamp := SessionFolder.open(path).info().batch:
                stamps[path.name] = stamp
    origins, names = [origin_of(job) for job in jobs], dict[int, str]()
    for same in _SAMENESS:
        for place, (job, origin) in enumerate(zip(jobs, origins, strict=True)):
            if place not in names and (name := next((n for n in stamps if same(job, origin, stamps[n])), None)):
                names[place] = name
                del stamps[name]
    taken = {*OWN_FILES, *(_folded(path.name) for path in study.iterdir())}
    for place, job in enumerate(jobs):
        if place not in names:
            names[place] = next(name for name in _names(job) if _folded(name) not in taken)
            taken.add(_folded(names[place]))
    return [study / names[place] for place in range(len(jobs))]


def _agree(origin: BatchOrigin, stamp: BatchStamp, *keys: str) -> bool:
    return all(getattr(origin, key) == getattr(stamp.origin, key) for key in keys)


def _same_visit(job: Job, stamp: BatchStamp) -> bool:
    return (job.facts.participant, job.facts.visit) == (stamp.facts["participant"], stamp.facts["visit"])


def _moved(job: Job, origin: BatchOrigin, stamp: BatchStamp) -> bool:
    was = Path(stamp.origin.path)
    return _agree(origin, stamp, "size", "start_s") and was.name == Path(origin.path).name and not was.exists()


# From the surest sign that a folder is this job's to the least.
_SAMENESS: tuple[Callable[[Job, BatchOrigin, BatchStamp], bool], ...] = (
    lambda job, origin, stamp: _agree(origin, stamp, "path", "start_s", "transcript") and _same_visit(job, stamp),
    lambda job, origin, stamp: _agree(origin, stamp, "path", "start_s"),
    lambda job, origin, stamp: _agree(origin, stamp, "path") and _same_visit(job, stamp),
    lambda job, origin, stamp: (
        _moved(job, origin, stamp) and Path(origin.path).parent.name == Path(stamp.origin.path).parent.name
    ),
    _moved,
)


def _names(job: Job) -> Iterator[str]:
    """Each can name a folder on Windows, macOS and Linux."""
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
