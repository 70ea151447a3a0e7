"""Serve the dashboard and the WebSocket: to this computer alone, unless given a name and a certificate."""

import asyncio
import logging
import os
import secrets
import socket
import ssl
import threading
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Self
from urllib.parse import parse_qs, quote, urlsplit
from weakref import WeakSet

from pydantic import ValidationError
from websockets import CloseCode, ConnectionClosed, Request, Response
from websockets.asyncio.server import ServerConnection, serve

from asd_stream.models.errors import AsdStreamError, DeviceError, InputError, SettingsError
from asd_stream.streamer.events.commands import COMMAND
from asd_stream.streamer.session.library import SessionLibrary
from asd_stream.streamer.storage.log import Log
from asd_stream.streamer.web import routes
from asd_stream.streamer.web.routes import Served, refusal

__all__ = ["Served", "Server"]

MOST_MESSAGE_BYTES = 65_536
_LOOPBACK = ("127.0.0.1", "localhost")
_EVERYWHERE = ("", "0.0.0.0", "::")
_DATA = ("/ws", "/about", "/events", "/report", "/audio", "/sessions")
_FLUSH_S = 3


class Server:
    """Takes its port at once, so that a busy one is known before a session begins."""

    def __init__(
        self, port: int = 0, *, host: str = _LOOPBACK[0], certificate: Path | None = None, origins: Sequence[str] = ()
    ) -> None:
        """`origins` are other sites whose pages may connect, if they have the token."""
        if host not in _LOOPBACK and not certificate:
            raise SettingsError(f"Listening on {host} would send a session unencrypted. Give --certificate.")
        if host in _EVERYWHERE:  # No request names such a host, so all would be refused.
            raise SettingsError("--host should be this computer's name or address, as the tablet will type it.")
        self._tls = _tls(certificate) if certificate else None
        try:
            self._socket = socket.create_server((host, port))
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
            raise DeviceError(
                f"Cannot use port {port} of {host}: {cause}. Give another --port, or none for any free one."
            ) from None
        self.port: int = self._socket.getsockname()[1]
        self.token = os.environ.get("ASD_STREAM_TOKEN") or secrets.token_urlsafe(24)
        scheme = "https" if certificate else "http"
        self.url = f"{scheme}://{host}:{self.port}/?token={quote(self.token, safe='')}"
        named_port = "" if self.port == (443 if certificate else 80) else f":{self.port}"  # As a browser sends it.
        self._hosts = {f"{name}{named_port}" for name in (_LOOPBACK if host in _LOOPBACK else [host.lower()])}
        self._origins = {*(f"{scheme}://{each}" for each in self._hosts), *origins}
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._wakers: set[asyncio.Event] = set()
        self._followed: set[Log] = set()
        self.connections: WeakSet[ServerConnection] = WeakSet()
        self._thread = threading.Thread(target=lambda: self._loop.run_until_complete(self._serve()), daemon=True)

    def start(self, site: Served | SessionLibrary) -> None:
        self._site = site
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Clients get a moment to take what they have not yet had."""
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()
        for log in self._followed:
            with log.lock:
                log.listeners.remove(self._on_event)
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
        opened = self.connections

        class Connection(ServerConnection):
            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                super().connection_made(transport)
                opened.add(self)

        async with serve(
            self._converse,
            sock=self._socket,
            ssl=self._tls,
            create_connection=Connection,
            process_request=self._admit,
            max_size=MOST_MESSAGE_BYTES,
            compression=None,
            open_timeout=30,
            close_timeout=1,
            server_header=None,
            logger=logger,
        ) as server:
            await self._closing.wait()
            self._wake_senders()
            with suppress(TimeoutError):
                async with asyncio.timeout(_FLUSH_S):
                    await asyncio.gather(*(connection.wait_closed() for connection in server.connections))
            for connection in list(opened):  # A browser opens spare connections and sends nothing on them.
                connection.transport.abort()

    async def _admit(self, _: ServerConnection, request: Request) -> Response | None:
        """Answer a plain request, refuse one, or let the WebSocket open."""
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        if len(hosts) != 1 or hosts[0] not in self._hosts or not set(origins) <= self._origins:
            return refusal(HTTPStatus.FORBIDDEN, "This server answers only its own pages.")
        path = urlsplit(request.path).path
        if path not in _DATA:
            lists = isinstance(self._site, SessionLibrary) and not _parameter(request, "session")
            name = path.removeprefix("/") or ("sessions.html" if lists else "index.html")
            return routes.page(name) or refusal(HTTPStatus.NOT_FOUND, "No such page.")
        if not secrets.compare_digest(_parameter(request, "token").encode(), self.token.encode()):
            return refusal(HTTPStatus.FORBIDDEN, "The token is wrong. Use the address in the terminal.")
        if not (after := _parameter(request, "after") or "0").isdecimal() or len(after) > 12:
            return refusal(HTTPStatus.BAD_REQUEST, "after should be the seq of the last event received.")
        try:
            return await asyncio.to_thread(self._data, path, request)
        except (AsdStreamError, OSError) as error:
            return refusal(HTTPStatus.NOT_FOUND, str(error))

    def _data(self, path: str, request: Request) -> Response | None:
        if path == "/sessions":
            if isinstance(self._site, Served):
                raise InputError("This server has one session.")
            return routes.as_json(routes.TERMS | {"folder": self._site.root.resolve().name, "rows": self._site.rows()})
        served = self._served(request)
        match path:
            case "/about":
                return routes.about(served, shelved=served is not self._site)
            case "/events":
                return routes.events(served, brief=bool(_parameter(request, "brief")))
            case "/report":
                return routes.report(served, transcript=bool(_parameter(request, "transcript")))
            case "/audio":
                return routes.audio(served, "".join(request.headers.get_all("Range")))
        return None

    def _served(self, request: Request) -> Served:
        return self._site if isinstance(self._site, Served) else self._site.open(_parameter(request, "session"))

    async def _converse(self, connection: ServerConnection) -> None:
        assert connection.request
        served = self._served(connection.request)
        if served.log not in self._followed:
            self._followed.add(served.log)
            served.log.listeners.append(self._on_event)
        after = int(_parameter(connection.request, "after") or 0)
        sending = asyncio.create_task(self._send(connection, served.log, after))
        try:
            async for message in connection:
                if not served.submit:
                    raise InputError("This is a playback, which takes no commands.")
                await asyncio.to_thread(served.submit, COMMAND.validate_json(message))
        except ValidationError:
            await connection.close(CloseCode.POLICY_VIOLATION, "That is not a valid command.")
        except (AsdStreamError, OSError) as error:
            await connection.close(CloseCode.POLICY_VIOLATION, str(error).encode()[:120].decode(errors="ignore"))
        except ConnectionClosed:
            pass
        finally:
            sending.cancel()

    async def _send(self, connection: ServerConnection, log: Log, sent: int) -> None:
        """Each client reads the log at its own pace, so a stalled one holds up nobody and takes no memory."""
        waker = asyncio.Event()
        self._wakers.add(waker)
        try:
            with suppress(ConnectionClosed):
                while sent < len(log.lines) or not self._closing.is_set():
                    if sent < len(log.lines):
                        await connection.send(log.lines[sent], text=True)
                        sent += 1
                        if not sent % 64:  # Sending yields only to a full socket, and one who catches up must share.
                            await asyncio.sleep(0)
                    else:
                        await waker.wait()
                        waker.clear()
                await connection.close()
        finally:
            self._wakers.remove(waker)


def _parameter(request: Request, name: str) -> str:
    return parse_qs(urlsplit(request.path).query).get(name, [""])[0]


def _tls(certificate: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, password="")
    except OSError:
        raise SettingsError(f"{certificate} should be a PEM file with a certificate and its unlocked key.") from None
    return context
