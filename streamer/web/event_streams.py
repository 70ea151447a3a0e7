"""The WebSocket: a session's events out, and commands in."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http import HTTPStatus

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from asd_stream.models.errors import AsdStreamError
from asd_stream.streamer.events.commands import COMMAND
from asd_stream.streamer.faults import explain
from asd_stream.streamer.session.handle import SessionHandle
from asd_stream.streamer.storage.log_file import LogFile
from asd_stream.streamer.web.access import refusal
from asd_stream.streamer.web.site import Site, borrow

_MOST_REASON_BYTES = 120  # A close frame holds 123.


class EventStreams:
    """The open WebSockets. Each reads the log at its own pace, so a stalled one holds up nobody and takes no memory."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._wakers: dict[LogFile, set[asyncio.Event]] = {}
        self._watchers: dict[LogFile, Callable[[], None]] = {}
        self._ending = False

    def end(self) -> None:
        """Have each socket close once it has sent the whole log."""
        self._ending = True
        for lines in self._wakers:
            self._wake(lines)

    async def converse(self, socket: WebSocket) -> None:
        if not (after := socket.query_params.get("after") or "0").isdecimal() or len(after) > 12:
            message = "after should be the seq of the last event received."
            return await socket.send_denial_response(refusal(HTTPStatus.BAD_REQUEST, message))
        borrowed = ExitStack()
        try:
            session = await run_in_threadpool(borrowed.enter_context, borrow(self._site, socket.query_params))
        except (AsdStreamError, OSError) as error:
            return await socket.send_denial_response(refusal(HTTPStatus.NOT_FOUND, str(error)))
        try:
            await socket.accept()
            sending = asyncio.create_task(self._send_events(socket, session.lines, int(after)))
            try:
                reason = await _take_commands(socket, session)
            finally:
                sending.cancel()
            if reason and socket.application_state == WebSocketState.CONNECTED:
                with suppress(WebSocketDisconnect):
                    cut = reason.encode()[:_MOST_REASON_BYTES].decode(errors="ignore")
                    await socket.close(WS_1008_POLICY_VIOLATION, cut)
        finally:
            await run_in_threadpool(borrowed.close)
        return None

    async def _send_events(self, socket: WebSocket, lines: LogFile, sent: int) -> None:
        # uvicorn raises RuntimeError for a send after it has itself closed the socket, as for too long a message.
        with self._watching(lines) as grown, suppress(WebSocketDisconnect, RuntimeError):
            while sent < len(lines) or not self._ending:
                if sent < len(lines):
                    await socket.send_text(lines[sent].decode())
                    sent += 1
                    if not sent % 64:  # Sending waits only for a full socket, so let the other clients have a turn.
                        await asyncio.sleep(0)
                else:
                    await grown.wait()
                    grown.clear()
            await socket.close()

    @contextmanager
    def _watching(self, lines: LogFile) -> Iterator[asyncio.Event]:
        """An event that is set whenever the log grows. The owner makes one call for a log, however many follow it."""
        if lines not in self._wakers:
            self._wakers[lines] = set()
            self._watchers[lines] = partial(_call_soon, asyncio.get_running_loop(), partial(self._wake, lines))
            lines.watchers.add(self._watchers[lines])
        self._wakers[lines].add(grown := asyncio.Event())
        try:
            yield grown
        finally:
            self._wakers[lines].remove(grown)
            if not self._wakers[lines]:
                del self._wakers[lines]
                lines.watchers.remove(self._watchers.pop(lines))

    def _wake(self, lines: LogFile) -> None:
        for waker in self._wakers.get(lines, ()):
            waker.set()


def _call_soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], None]) -> None:
    with suppress(RuntimeError):  # The server has just closed its loop, which must not fail the session.
        loop.call_soon_threadsafe(callback)


async def _take_commands(socket: WebSocket, session: SessionHandle) -> str | None:
    """Pass each command on, until the socket closes or one is refused. Returns the reason for a refusal."""
    while (message := await socket.receive())["type"] == "websocket.receive":
        if not session.submit:
            return "This is a playback, which takes no commands."
        try:
            command = COMMAND.validate_json(message.get("text") or message.get("bytes") or "")
        except ValidationError:
            return "That is not a valid command."
        try:
            await run_in_threadpool(session.submit, command)
        except Exception as error:
            return f"{explain(error)}."
    return None
