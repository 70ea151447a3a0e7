"""Who may ask the server anything: the Host, Origin and token checks, which every request passes through."""

import secrets
from collections.abc import Collection
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Send
from starlette.types import Scope as RequestScope

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def refusal(status: HTTPStatus, message: str) -> Response:
    return PlainTextResponse(f"{message}\n", status)


class AccessGuard:
    """Wraps the whole application. A path needs the token unless it is listed as public, so a new route is safe."""

    def __init__(
        self, app: ASGIApp, *, token: str, hosts: Collection[str], origins: Collection[str], public: Collection[str]
    ) -> None:
        self._app, self._token, self._hosts, self._origins, self._public = app, token, hosts, set(origins), public

    async def __call__(self, scope: RequestScope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(HTTPConnection(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        hosts, origins = request.headers.getlist("host"), request.headers.getlist("origin")
        if len(hosts) != 1 or hosts[0] not in self._hosts or not self._origins.issuperset(origins):
            return refusal(HTTPStatus.FORBIDDEN, "This server answers only its own pages.")
        token = request.query_params.get("token", "")
        if request.scope["path"] in self._public or secrets.compare_digest(token.encode(), self._token.encode()):
            return None
        return refusal(HTTPStatus.FORBIDDEN, "The token is wrong. Use the address in the terminal.")
