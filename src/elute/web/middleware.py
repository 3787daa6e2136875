"""Access control that excludes other websites and other users of this computer.

The token is the first component of every path. A cookie would also be sent to any server on another port.
"""

from dataclasses import dataclass
from http import HTTPStatus
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
FORBIDDEN_MESSAGE = "This is not Elute's address. It changes at each start: use the one that 'elute app' printed last."


@dataclass(frozen=True, kw_only=True)
class AccessControlMiddleware:
    """Passes a request to `app` only if it has `token`, and the Host and Origin of localhost on `port`."""

    app: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        if self._is_authorized(scope):
            await self.app({**scope, "root_path": f"/{self.token}"}, receive, send_with_headers)
        else:
            await PlainTextResponse(FORBIDDEN_MESSAGE, HTTPStatus.FORBIDDEN)(scope, receive, send_with_headers)

    def _is_authorized(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        token = scope["path"].removeprefix("/").partition("/")[0]
        return (
            host in (f"127.0.0.1:{self.port}", f"localhost:{self.port}")
            and headers.get("origin") in (None, f"http://{host}")
            and compare_digest(token.encode(), self.token.encode())
        )
