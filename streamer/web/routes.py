"""What the server answers to a plain request: the dashboard's files and, behind the token, a session's data."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from http import HTTPStatus
from pathlib import Path

from websockets import Headers, Response

from asd_stream.models.errors import InputError
from asd_stream.streamer.conversation.measures import MEASURES
from asd_stream.streamer.events.commands import Command
from asd_stream.streamer.events.transcript import DOUBTFUL_ROLE, DOUBTFUL_WORD
from asd_stream.streamer.storage.folder import SessionFolder
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.storage.report import ITEM_NAMES, render_report
from asd_stream.streamer.storage.session_audio import SessionAudio, missing_audio

_PAGES = Path(__file__).with_name("dashboard")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_MOST_AUDIO_BYTES = 640_000  # In one answer: 20 s.
_REPLACEABLE = re.compile(rb'\{"seq":\d+,"type":("level"|"provisional"|"measures","activity":.*?,"child":)')
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Connection": "close",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

TERMS = {
    "measures": [asdict(measure) for measure in MEASURES],
    "items": ITEM_NAMES,
    "doubtful_role": DOUBTFUL_ROLE,
    "doubtful_word": DOUBTFUL_WORD,
}


@dataclass(frozen=True)
class Served:
    """One session, as far as the server may know it. With a log alone, the page only shows it."""

    log: Log
    folder: SessionFolder | None = None
    submit: Callable[[Command], None] | None = None
    reviewing: bool = False
    """It was opened from its folder."""
    pausable: bool = False


def answer(body: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK, **headers: str) -> Response:
    kind += "; charset=utf-8" if kind.startswith("text") else ""
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    everything = _HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))} | named
    return Response(status, status.phrase, Headers(everything), body)


def refusal(status: HTTPStatus, message: str) -> Response:
    return answer(f"{message}\n".encode(), "text/plain", status)


def as_json(value: object) -> Response:
    return answer(json.dumps(value).encode(), "application/json")


def page(name: str) -> Response | None:
    """The dashboard's own files hold nothing of a session, so they need no token."""
    file = {each.name: each for each in _PAGES.iterdir() if each.suffix in _TYPES}.get(name)
    return answer(file.read_bytes(), _TYPES[file.suffix]) if file else None


def about(served: Served, *, shelved: bool) -> Response:
    folder = served.folder
    return as_json(
        TERMS
        | {
            "controls": served.submit is not None,
            "reviewing": served.reviewing,
            "pausable": served.pausable,
            "shelved": shelved,
            "folder": folder and folder.path.resolve().name,
            "created": folder and folder.description().get("created"),
            "own_audio": bool(folder and folder.audio.is_file()),
            "no_audio": missing_audio(folder) if folder else "This playback has no audio.",
        }
    )


def events(served: Served, *, brief: bool) -> Response:
    """The log so far in one answer. `brief` leaves out most of its bytes: what a later event has wholly replaced."""
    lines = served.log.lines.between(0, len(served.log.lines)).splitlines()
    if brief:
        keys = [found[1] if (found := _REPLACEABLE.match(line)) else at for at, line in enumerate(lines)]
        lines = [lines[at] for at in sorted({key: at for at, key in enumerate(keys)}.values())]
    return answer(b"[" + b",".join(lines) + b"]", "application/json")


def report(served: Served, *, transcript: bool) -> Response:
    with served.log.lock:
        html = render_report(
            served.log.state, served.folder.description() if served.folder else {}, transcript=transcript
        )
    return answer(
        html.encode(),
        "text/html",
        Content_Security_Policy="default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    )


def audio(served: Served, wanted: str) -> Response:
    """The session as one WAV file, of which `wanted`, a Range header, picks a part."""
    if not served.folder or not (served.reviewing or served.log.state.ended):
        raise InputError("The audio can be heard once the session has ended.")
    sound = SessionAudio(served.folder, served.log.state)
    asked = re.fullmatch(r"bytes=(\d{1,15})-(\d{0,15})", wanted or "bytes=0-")
    start = int(asked[1]) if asked else sound.wav_size
    end = min(sound.wav_size, start + _MOST_AUDIO_BYTES, int(asked[2]) + 1 if asked and asked[2] else sound.wav_size)
    if start >= end:
        return refusal(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, "That range is outside the audio.")
    return answer(
        sound.wav_bytes(start, end),
        "audio/wav",
        HTTPStatus.PARTIAL_CONTENT,
        Accept_Ranges="bytes",
        Content_Range=f"bytes {start}-{end - 1}/{sound.wav_size}",
    )
