"""A study's folder: one writer at a time, and the table, dictionary and cohort page made from its sessions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from asd_stream.models.errors import InputError
from asd_stream.offline.study.cohort_page import render_cohort
from asd_stream.offline.study.columns import write_table
from asd_stream.offline.study.entries import Entry, entry_of, with_one_spelling
from asd_stream.offline.study.staging import clear_stages
from asd_stream.streamer.storage.files import write_whole
from asd_stream.streamer.storage.folder import SessionFolder, is_session

TABLE, WORKBOOK, DICTIONARY, PAGE = "sessions.csv", "sessions.xlsx", "dictionary.csv", "cohort.html"
OWN_FILES = (TABLE, WORKBOOK, DICTIONARY, PAGE)
_MARKER = ".asd-stream-study"


@contextmanager
def holding(study: Path) -> Iterator[None]:
    if is_session(study):
        raise InputError(f"{study} is one session's folder. Give another --out for the study.")
    if not is_study(study) and (found := [name for name in OWN_FILES if (study / name).exists()]):
        raise InputError(f"{study / found[0]} was not written by batch, and would be replaced. Give another --out.")
    try:
        study.mkdir(0o700, parents=True, exist_ok=True)
        lock = FileLock(study / ".lock")
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is writing {study}. Wait for it, or give another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write in {study}: {error.strerror}. Give another --out.") from None
    try:
        (study / _MARKER).touch()
        clear_stages(study)
        yield
    finally:
        lock.release()


def rewrite_study(study: Path) -> None:
    """Write the table and the page from the session folders that are there now, and erase any half-made ones."""
    with holding(study):
        write_study(study, {})


def is_study(path: Path) -> bool:
    """Whether batch made this folder's table and page. Only then may they be written again."""
    return (path / _MARKER).is_file() or _is_unmarked_study(path)


def _is_unmarked_study(path: Path) -> bool:
    """Release 0.1.0 left no marker. A copy of its page or table elsewhere has none of the sessions beside it."""
    if not all((path / name).is_file() for name in (TABLE, DICTIONARY, PAGE)):
        return False
    header, _, rows = (path / TABLE).read_bytes().partition(b"\n")
    return b"words_by" in header and (not rows or any(map(is_session, path.iterdir())))


def write_study(study: Path, failures: Mapping[str, str]) -> None:
    """The caller is `holding` it. `failures` gives, by name, why an input was not analysed."""
    entries, unread = list[Entry](), {}
    for path in sorted(study.iterdir()):
        if is_session(path):
            try:
                entries.append(entry_of(SessionFolder.open(path)))
            except InputError as error:
                unread[path.name] = str(error)
    entries = with_one_spelling(entries)
    write_whole(study / PAGE, render_cohort(study.name, entries, {**unread, **failures}))
    for table in (study / TABLE, study / WORKBOOK):
        try:
            write_table(table, study / DICTIONARY, entries)
        except PermissionError:
            raise InputError(f"Cannot write {table}. Close it in Excel and run again: nothing is redone.") from None
