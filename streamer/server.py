"""Serve the dashboard and the WebSocket, to this computer alone."""

import asyncio
import json
import logging
import os
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Self
from urllib.parse import parse_qs, quote, urlsplit

from websockets import CloseCode, ConnectionClosed, Headers, Request, Response
from websockets.asyncio.server import ServerConnection, serve

from asd_stream.models.errors import AsdStreamError, DeviceError
from asd_stream.streamer.events import CORRECTION, Correction
from asd_stream.streamer.log import Log

MOST_MESSAGE_BYTES = 65_536
_PAGES = Path(__file__).with_name("dashboard")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_FLUSH_S = 3


class Server:
    """Takes its port at once, so that a busy one is known before a session begins."""

    def __init__(self, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise DeviceError(
                f"Cannot use port {port}: {cause}. Give another --port, or none for any free one."
            ) from None
        self.port: int = self._socket.getsockname()[1]
        self.token = os.environ.get("ASD_STREAM_TOKEN") or secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self.port}/?token={quote(self.token, safe='')}"
        self._hosts = {f"127.0.0.1:{self.port}", f"localhost:{self.port}"}
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._wakers: set[asyncio.Event] = set()
        self._thread = threading.Thread(target=lambda: self._loop.run_until_complete(self._serve()), daemon=True)

    def start(self, log: Log, *, correct: Callable[[Correction], None], stop: Callable[[], None]) -> None:
        self._log, self._correct, self._stop = log, correct, stop
        log.listeners.append(self._on_event)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Clients get a moment to take what they have not yet had."""
        if self._thread.is_alive():
            self._log.listeners.remove(self._on_event)
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()
        self._loop.close()
        self._socket.close()

    def _on_event(self, _: object) -> None:
        if self._wakers:
            self._loop.call_soon_threadsafe(self._wake_senders)

    def _wake_senders(self) -> None:
        for waker in self._wakers:
            waker.set()

    async def _serve(self) -> None:
        logger = logging.Logger("asd-stream", logging.CRITICAL)  # The library's logs would hold the token.
        async with serve(
            self._converse,
            sock=self._socket,
            process_request=self._admit,
            max_size=MOST_MESSAGE_BYTES,
            compression=None,
            open_timeout=_FLUSH_S,
            close_timeout=1,
            server_header=None,
            logger=logger,
        ) as server:
            await self._closing.wait()
            self._wake_senders()
            with suppress(TimeoutError):
                async with asyncio.timeout(_FLUSH_S):
                    await asyncio.gather(*(connection.wait_closed() for connection in server.connections))
            for connection in server.connections:
                connection.transport.abort()

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        """Answer a request for a page, refuse one, or let the WebSocket open."""
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        if (
            len(hosts) != 1
            or hosts[0] not in self._hosts
            or not set(origins) <= {f"http://{host}" for host in self._hosts}
        ):
            return connection.respond(HTTPStatus.FORBIDDEN, "This server answers only its own pages.\n")
        path = urlsplit(request.path).path
        if path != "/ws":
            return _page(path) or connection.respond(HTTPStatus.NOT_FOUND, "No such page.\n")
        if not secrets.compare_digest(_parameter(request, "token").encode(), self.token.encode()):
            return connection.respond(HTTPStatus.FORBIDDEN, "The token is wrong. Use the address in the terminal.\n")
        if not (_parameter(request, "after") or "0").isdecimal():
            return connection.respond(HTTPStatus.BAD_REQUEST, "after should be the seq of the last event received.\n")
        return None

    async def _converse(self, connection: ServerConnection) -> None:
        assert connection.request
        sending = asyncio.create_task(self._send(connection, int(_parameter(connection.request, "after") or 0)))
        try:
            async for message in connection:
                if (command := json.loads(message)) == {"type": "stop"}:
                    self._stop()
                else:
                    self._correct(CORRECTION.validate_python(command))
        except (ValueError, RecursionError, AsdStreamError):
            await connection.close(CloseCode.POLICY_VIOLATION, "Not a valid command for this session.")
        except ConnectionClosed:
            pass
        finally:
            sending.cancel()

    async def _send(self, connection: ServerConnection, sent: int) -> None:
        """Each client reads the log at its own pace, so a stalled one holds up nobody and takes no memory."""
        waker = asyncio.Event()
        self._wakers.add(waker)
        try:
            with suppress(ConnectionClosed):
                while sent < len(self._log.lines) or not self._closing.is_set():
                    if sent < len(self._log.lines):
                        await connection.send(self._log.lines[sent], text=True)
                        sent += 1
                    else:
                        await waker.wait()
                        waker.clear()
                await connection.close()
        finally:
            self._wakers.remove(waker)


def _parameter(request: Request, name: str) -> str:
    return parse_qs(urlsplit(request.path).query).get(name, [""])[0]


def _page(path: str) -> Response | None:
    """The dashboard's own files hold nothing of the session, so they need no token."""
    file = {f"/{each.name}": each for each in _PAGES.iterdir()}.get("/index.html" if path == "/" else path)
    if file is None or file.suffix not in _TYPES:
        return None
    body = file.read_bytes()
    headers = {
        "Content-Type": f"{_TYPES[file.suffix]}; charset=utf-8",
        "Content-Length": str(len(body)),
        "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
        "Cache-Control": "no-store",
        "Connection": "close",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(HTTPStatus.OK, "OK", Headers(headers), body)
