"""Find the sessions in files, folders and manifests. It loads no model, and takes a moment."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from asd_stream.models.errors import AsdStreamError, InputError
from asd_stream.offline.batch.jobs import Job, Part, inspected
from asd_stream.offline.batch.manifest import jobs_of, manifest_of
from asd_stream.offline.formats import reading as formats
from asd_stream.offline.formats.reading import ReadOptions
from asd_stream.offline.formats.tabular import table_of
from asd_stream.offline.study.folder import is_study
from asd_stream.offline.tables import reading as tables
from asd_stream.streamer.events.facts import Facts
from asd_stream.streamer.storage.folder import INFO, SessionFolder

RECORDINGS = (
    ".3gp", ".aac", ".aif", ".aifc", ".aiff", ".amr", ".avi", ".caf", ".flac", ".m2ts", ".m4a", ".m4v", ".mka", ".mkv",
    ".mov", ".mp3", ".mp4", ".mpeg", ".mpg", ".mts", ".oga", ".ogg", ".opus", ".w64", ".wav", ".webm", ".wma", ".wmv",
)  # fmt: skip
_TABLES = (*tables.SUFFIXES, ".xls", ".ods", ".numbers")
_OTHER_TRANSCRIPTS = (".doc", ".docx", ".pdf", ".rtf", ".srt", ".vtt")


def plan(
    inputs: Sequence[Path],
    facts: Facts,
    reading: ReadOptions,
    *,
    language: str | None = None,
    out: Path | None = None,
    say: Callable[[str], None] = print,
) -> list[Job]:
    """`facts` and `language` hold for every input, over what a manifest or header says. `out` is not searched.

    An input that cannot be used is a job with an `error`.
    """
    jobs: list[Job] = []
    files: list[Path] = []
    for path in dict.fromkeys(
        each.resolve() if each.is_dir() else Path(os.path.normpath(each.absolute())) for each in inputs
    ):
        try:
            if path.is_dir():
                jobs += _in_folder(path, reading, out and out.resolve(), say)
            elif path.suffix.lower() in _TABLES and (listed := _in_manifest(path, reading, say)):
                jobs += listed
            elif path.suffix.lower() in _OTHER_TRANSCRIPTS:
                raise InputError(f"{path} is not read. A transcript's name ends in {', '.join(formats.SUFFIXES)}.")
            else:
                files.append(path)
        except (AsdStreamError, OSError) as error:
            jobs.append(Job(path.stem, error=str(error)))
    jobs += _paired(files, reading)
    once = {(job.parts, job.stored, job.error, job.facts): job for job in jobs}
    given = facts.model_copy(update={"voices": tuple(map(Path.absolute, facts.voices))}).model_dump(
        exclude_defaults=True
    )
    return [
        inspected(
            replace(
                job,
                facts=job.facts.model_copy(update=given),
                told=job.told.union(given),
                language=language or job.language,
            )
        )
        for job in once.values()
    ]


def session_folders(inputs: Sequence[Path]) -> list[SessionFolder]:
    """The finished sessions in or under these folders."""
    found: dict[Path, None] = {}
    for path in inputs:
        if not (sessions := [folder for folder, names in _walk(path) if INFO in names]):
            raise InputError(f"{path} is not a session folder, and holds none. Make one with batch.")
        found |= dict.fromkeys(folder.resolve() for folder in sessions)
    return [SessionFolder.open(path) for path in found]


def _in_manifest(path: Path, reading: ReadOptions, say: Callable[[str], None]) -> list[Job] | None:
    """None if the table is a transcript."""
    try:
        if "text" in table_of(path, reading.encoding, reading.sheet).headings:
            return None
        times_only = True
    except tables.NoHeaderError:
        times_only = False
    try:
        manifest = manifest_of(path, reading)
    except tables.NoHeaderError as error:
        if times_only:
            return None
        raise InputError(f"{error} That is for a manifest; a transcript needs speaker and text.") from None
    if unused := [heading for heading in manifest.header if heading and heading not in manifest.headings.values()]:
        say(f"{path}: these columns are not used: {', '.join(map(repr, unused))[:300]}.")
    return jobs_of(manifest, reading)


def _in_folder(root: Path, reading: ReadOptions, out: Path | None, say: Callable[[str], None]) -> list[Job]:
    jobs, beside, unused = [], 0, []
    for folder, names in _walk(root, partial(_is_result, out=out)):
        if INFO in names:
            jobs.append(_stored(folder))
            continue
        paths = [folder / name for name in names if Path(name).suffix.lower() in (*RECORDINGS, *formats.SUFFIXES)]
        unused += [path for path in paths if path.suffix.lower() in _TABLES and not _is_transcript(path, reading)]
        paths = [path for path in paths if path not in unused]
        recorded = {path.stem for path in paths if _is_recording(path)}
        if not reading.with_transcripts:
            beside += len(paths)
            paths = [path for path in paths if _is_recording(path) or path.stem not in recorded]
            beside -= len(paths)
        jobs += _paired(paths, reading)
    if not jobs and root == out and is_study(root):
        raise InputError(f"{root} is the study itself. Give its recordings, or use rescore for another score model.")
    if not jobs:
        raise InputError(f"{root} holds no recordings, transcripts or sessions.")
    if beside:
        say(f"{root}: {beside} transcripts lie beside their recordings. To use them, add --with-transcripts.")
    if unused := [path for path in unused if not is_study(path.parent)]:
        names = [path.name for path in unused[:5]] + ["others"] * (len(unused) > 5)
        say(f"{root}: passed over {', '.join(names)}: no speaker column. A manifest is read only if you name it.")
    return jobs


def _walk(root: Path, skipped: Callable[[Path], bool] = lambda _: False) -> Iterator[tuple[Path, list[str]]]:
    """Each folder and its files' names, in order. Hidden files are left out, and a session's folder is not entered."""
    for place, folders, names in os.walk(root):
        entered = (name for name in folders if name[0] != "." and not skipped(Path(place, name)))
        folders[:] = [] if INFO in names else sorted(entered)
        yield Path(place), sorted(name for name in names if not name.startswith((".", "~$")))


def _is_result(folder: Path, out: Path | None) -> bool:
    """A study that lies among the inputs would bring each of its sessions in a second time."""
    with suppress(AsdStreamError):
        return (
            folder == out
            or is_study(folder)
            or (folder.parent == out and bool(SessionFolder.open(folder).info().batch))
        )
    return False


def _stored(path: Path) -> Job:
    try:
        state = SessionFolder.open(path).read()
    except (AsdStreamError, OSError) as error:
        return Job(path.name, error=str(error))
    if not state.ended:
        return Job(path.name, error=f"{path} is a session that never ended. Run finish on it first.")
    return Job(
        path.name,
        (),
        state.facts,
        language=state.language,
        stored=path,
        needs_whisper=False,
        cost_s=len(state.transcript.by_id) / 5,
    )


def _is_transcript(path: Path, reading: ReadOptions) -> bool:
    try:
        table_of(path, reading.encoding, reading.sheet)
    except tables.NoHeaderError:
        return False
    except (AsdStreamError, OSError):
        return path.suffix.lower() != ".txt"  # It may be a damaged transcript, whose fault should be reported.
    return True


def _is_recording(path: Path) -> bool:
    return path.suffix.lower() not in formats.SUFFIXES


def _paired(paths: Sequence[Path], reading: ReadOptions) -> list[Job]:
    """A transcript goes with the one recording that has its folder and name."""
    recordings: dict[Path, list[Path]] = {}
    for path in filter(_is_recording, paths):
        recordings.setdefault(path.with_suffix(""), []).append(path)
    jobs, paired = [], set()
    for path in paths:
        if not _is_recording(path):
            recording = alike[0] if len(alike := recordings.get(path.with_suffix(""), [])) == 1 else None
            paired.add(recording)
            jobs.append(Job(path.stem, (Part(recording, (path,)),), reading=reading))
    jobs += [Job(path.stem, (Part(path),)) for path in paths if _is_recording(path) and path not in paired]
    return sorted(jobs, key=lambda job: paths.index(job.parts[0].files[0]))
