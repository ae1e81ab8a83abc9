"""Who may ask: on loopback, only requests that name this machine; anywhere else, only the holder of the token."""

import ipaddress
import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MOST_BODY_BYTES = 1 << 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def token_for(host: str, given: str | None) -> str | None:
    return given or (None if is_loopback(host) else secrets.token_urlsafe(24))


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        app = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self._app
        await app(scope, receive, send_guarded)

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        # Another site can point its own name at 127.0.0.1, but cannot know the token.
        if not self._token and not is_loopback(re.sub(r":\d+$", "", headers.get("host", ""))):
            return 403, "The Host header does not name this machine; use localhost, or serve with --token."
        if not path.startswith("/api/"):
            return None
        # Over plain HTTP to another machine, a browser sends only the origin.
        is_own = headers.get("origin", "").partition("://")[2] in ("", headers.get("host"))
        if headers.get("sec-fetch-site", "none" if is_own else "cross-site") not in ("none", "same-origin"):
            return 403, "Other sites may not call this API."
        given = headers.get("authorization", "").removeprefix("Bearer ")
        if self._token and not secrets.compare_digest(given.encode(), self._token.encode()):
            return 401, "This needs the token; open the address that `kg serve` printed, or send it as a Bearer token."
        if int(headers.get("content-length", 0)) > _MOST_BODY_BYTES or "transfer-encoding" in headers:
            return 413, "A request's body must state its length, and be under 1 MB."
        return None
