"""Serve the dashboard and the WebSocket: to this computer alone, unless given a name and a certificate."""

import os
import secrets
import socket
import ssl
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Self
from urllib.parse import quote

from asd_stream.models.errors import DeviceError, SettingsError
from asd_stream.streamer.web.site import Site

_LOOPBACK = ("127.0.0.1", "localhost")
_EVERYWHERE = ("", "0.0.0.0", "::")


class Server:
    """The web server, on a thread of its own. It takes its port at once, so a busy one is known before a session."""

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
        self._closing: Future[None] = Future()
        self._thread: threading.Thread | None = None

    def start(self, site: Site) -> None:
        """Returns at once. The port is listening already, so a request that comes early just waits."""
        self._thread = threading.Thread(target=self._serve, args=(site,), name="web", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Clients get a moment to take what they have not yet had."""
        self._closing.set_result(None)
        if self._thread:
            self._thread.join()
        self._socket.close()

    def _serve(self, site: Site) -> None:
        # These take a tenth of a second to import, which a microphone should not wait for.
        from asd_stream.streamer.web.access import AccessGuard
        from asd_stream.streamer.web.event_streams import EventStreams
        from asd_stream.streamer.web.routes import PUBLIC_PATHS, dashboard_app
        from asd_stream.streamer.web.serving import EmbeddedUvicorn

        streams = EventStreams(site)
        app = AccessGuard(
            dashboard_app(site, streams),
            token=self.token,
            hosts=self._hosts,
            origins=self._origins,
            public=PUBLIC_PATHS,
        )
        EmbeddedUvicorn(app, streams, self._tls, self._closing).run([self._socket])


def _tls(certificate: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, password="")
    except OSError:
        raise SettingsError(f"{certificate} should be a PEM file with a certificate and its unlocked key.") from None
    return context
