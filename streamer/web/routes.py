"""The HTTP routes: the dashboard's files, and a session's data. Starlette runs each on a worker thread."""

import re
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from functools import partial
from http import HTTPStatus
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route, WebSocketRoute

from asd_stream.models.errors import AsdStreamError, InputError
from asd_stream.models.score.calibration import ITEMS
from asd_stream.streamer.conversation.measures import MEASURES
from asd_stream.streamer.conversation.observations import OBSERVATIONS
from asd_stream.streamer.events.transcript import DOUBTFUL_ROLE, DOUBTFUL_WORD
from asd_stream.streamer.faults import explain
from asd_stream.streamer.participants import participant_key
from asd_stream.streamer.session.handle import SessionHandle
from asd_stream.streamer.session.library import SessionLibrary
from asd_stream.streamer.storage.log import LogReader
from asd_stream.streamer.storage.ratings import ratings_of
from asd_stream.streamer.storage.recordings import missing_audio
from asd_stream.streamer.storage.report import ITEM_NAMES, render_report
from asd_stream.streamer.storage.session_audio import clip_of
from asd_stream.streamer.storage.summary import WORDLESS_LINES, WORDLESS_SHARE
from asd_stream.streamer.web.access import refusal
from asd_stream.streamer.web.event_streams import EventStreams
from asd_stream.streamer.web.site import Site, borrow

_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_FILES = {each.name: each for each in Path(__file__).with_name("dashboard").iterdir() if each.suffix in _TYPES}
PUBLIC_PATHS = frozenset(f"/{name}" for name in ("", *_FILES))
"""The dashboard's own files hold nothing of a session, so they need no token."""

_MOST_AUDIO_BYTES = 640_000  # In one answer: 20 s.
_CHUNK_BYTES = 262_144
_REPLACEABLE = re.compile(rb'\{"seq":\d+,"type":("level"|"provisional"|"measures","activity":.*?,"child":)')
_TERMS = {
    "measures": [asdict(measure) for measure in MEASURES],
    "observations": [asdict(each) for each in OBSERVATIONS],
    "items": ITEM_NAMES,
    "codes": {name: [*codes] for name, codes in ITEMS.items()},
    "doubtful_role": DOUBTFUL_ROLE,
    "doubtful_word": DOUBTFUL_WORD,
    "wordless": {"share": WORDLESS_SHARE, "lines": WORDLESS_LINES},
}


def dashboard_app(site: Site, streams: EventStreams) -> Starlette:
    """It checks no request's right to an answer: serve it only inside an `AccessGuard`."""

    def of_session(endpoint: Callable[[Request, SessionHandle], Response]) -> Callable[[Request], Response]:
        def answer(request: Request) -> Response:
            with borrow(site, request.query_params) as session:
                return endpoint(request, session)

        return answer

    routes = [
        WebSocketRoute("/ws", streams.converse),
        Route("/sessions", partial(_sessions, site)),
        Route("/about", of_session(partial(_about, site))),
        Route("/events", of_session(_events)),
        Route("/report", of_session(_report)),
        Route("/codes", of_session(_codes)),
        Route("/audio", of_session(_audio)),
        Route("/clip", of_session(_clip)),
        Route("/{name:path}", partial(_file, site)),
    ]
    return Starlette(routes=routes, exception_handlers={AsdStreamError: _refused, OSError: _refused, 500: _failed})


def _refused(_: HTTPConnection, error: Exception) -> Response:
    return refusal(HTTPStatus.NOT_FOUND, str(error))


def _failed(_: HTTPConnection, error: Exception) -> Response:
    return refusal(HTTPStatus.INTERNAL_SERVER_ERROR, f"{explain(error)}.")


def _file(site: Site, request: Request) -> Response:
    lists = isinstance(site, SessionLibrary) and not request.query_params.get("session")
    if not (file := _FILES.get(request.path_params["name"] or ("sessions.html" if lists else "index.html"))):
        raise InputError("No such page.")
    # The types are named here, since Windows takes them from its registry, where a script may be plain text.
    return Response(file.read_bytes(), media_type=_TYPES[file.suffix])


def _sessions(site: Site, _: Request) -> Response:
    if not isinstance(site, SessionLibrary):
        raise InputError("This server has one session.")
    return JSONResponse(_TERMS | {"folder": site.root.resolve().name, "rows": site.rows()})


def _about(site: Site, _: Request, session: SessionHandle) -> Response:
    folder = session.folder
    about = {
        "controls": session.submit is not None,
        "reviewing": session.reviewing,
        "pausable": session.pausable,
        "shelved": isinstance(site, SessionLibrary),
        "folder": folder and folder.path.resolve().name,
        "created": folder and folder.info().created,
        "own_audio": bool(folder and folder.audio.is_file()),
        "no_audio": missing_audio(folder) if folder else "This playback has no audio.",
    }
    return JSONResponse(_TERMS | about)


def _events(request: Request, session: SessionHandle) -> Response:
    """The log so far in one answer. `brief` leaves out most of its bytes: what a later event has wholly replaced."""
    lines = session.lines.between(0, len(session.lines)).splitlines()
    if request.query_params.get("brief"):
        keys = [found[1] if (found := _REPLACEABLE.match(line)) else at for at, line in enumerate(lines)]
        lines = [lines[at] for at in sorted({key: at for at, key in enumerate(keys)}.values())]
    return _large(b"[" + b",".join(lines) + b"]", "application/json")


def _report(request: Request, session: SessionHandle) -> Response:
    state, info = LogReader(session.lines).latest_state(), session.folder.info() if session.folder else None
    response = _large(
        render_report(state, info, transcript=bool(request.query_params.get("transcript"))).encode(), "text/html"
    )
    response.headers["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    return response


def _codes(request: Request, session: SessionHandle) -> Response:
    """Who has coded the session, and the codes of one `rater`. Everybody's are given only for the `consensus`."""
    ratings, asked = ratings_of(session.folder) if session.folder else {}, request.query_params
    own = participant_key(asked.get("rater", ""))
    shown = [
        {"rater": rater, "codes": codes}
        for rater, codes in ratings.items()
        if asked.get("consensus") or (rater and participant_key(rater) == own)
    ]
    return JSONResponse({"raters": [*filter(None, ratings)], "has_consensus": None in ratings, "ratings": shown})


def _audio(request: Request, session: SessionHandle) -> Response:
    """A part of the session's WAV file. No such file is on the disk, so Starlette's FileResponse cannot serve it."""
    if not session.audio:
        raise InputError("This playback has no audio.")
    audio = session.audio()
    asked = re.fullmatch(r"bytes=(\d{1,15})-(\d{0,15})", request.headers.get("range", "bytes=0-"))
    start = int(asked[1]) if asked else audio.size
    end = min(audio.size, start + _MOST_AUDIO_BYTES, int(asked[2]) + 1 if asked and asked[2] else audio.size)
    if start >= end:
        return refusal(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, "That range is outside the audio.")
    headers = {"Accept-Ranges": "bytes", "Content-Range": f"bytes {start}-{end - 1}/{audio.size}"}
    return Response(audio.read(start, end), HTTPStatus.PARTIAL_CONTENT, headers, "audio/wav")


def _clip(request: Request, session: SessionHandle) -> Response:
    """The start of one line as a WAV file, even while the session runs."""
    state = LogReader(session.lines).latest_state()
    line = next((each for each in state.utterances if str(each.id) == request.query_params.get("id")), None)
    if not (session.folder and line):
        raise InputError("There is no such utterance to hear.")
    return Response(clip_of(session.folder, state, line), media_type="audio/wav")


def _large(body: bytes, media_type: str) -> Response:
    """Sent as the client takes it. Sent in one piece, it would count as done, and an idle connection is closed."""

    async def chunks() -> AsyncIterator[bytes]:
        for at in range(0, len(body), _CHUNK_BYTES):
            yield body[at : at + _CHUNK_BYTES]

    return StreamingResponse(chunks(), headers={"Content-Length": str(len(body))}, media_type=media_type)
