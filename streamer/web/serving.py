"""Run the application on uvicorn, inside a program that is not only a web server."""

import asyncio
import logging
import socket
import ssl
from concurrent.futures import Future
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from asd_stream.streamer.web.event_streams import EventStreams

MOST_MESSAGE_BYTES = 65_536
_FLUSH_S = 3


class _WebSocketProtocol(WebSocketsSansIOProtocol):
    def keepalive_timeout(self) -> None:
        """Drop a client that answers no ping. uvicorn only closes, which waits for ever on one that reads nothing."""
        super().keepalive_timeout()
        self.transport.abort()


class EmbeddedUvicorn(uvicorn.Server):
    """Serves until `closing` is done. It then gives WebSocket clients a moment to take the rest of the log."""

    def __init__(self, app: ASGIApp, streams: EventStreams, tls: ssl.SSLContext | None, closing: Future[None]) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                loop="asyncio",
                http="h11",
                ws=_WebSocketProtocol,
                ws_max_size=MOST_MESSAGE_BYTES,
                ws_per_message_deflate=False,
                lifespan="off",
                proxy_headers=False,
                ssl_context_factory=(lambda *_: tls) if tls else None,
                log_config=None,
                log_level=logging.CRITICAL,  # Its messages would hold the token, and the events themselves.
                access_log=False,
            )
        )
        self._streams, self._closing = streams, closing

    async def main_loop(self) -> None:
        """In place of uvicorn's own, which wakes ten times a second."""
        await asyncio.wrap_future(self._closing)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """In place of uvicorn's own, which closes WebSockets at once, with the code for a restart."""
        for listener in self.servers:
            listener.close()
        self._streams.end()
        connections = self.server_state.connections
        with suppress(TimeoutError):
            async with asyncio.timeout(_FLUSH_S):
                while self.server_state.tasks or any(isinstance(each, _WebSocketProtocol) for each in connections):
                    await asyncio.sleep(0.01)
        for connection in list(connections):
            connection.transport.abort()
