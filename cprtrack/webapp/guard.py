"""Let in only the user's own page: by its host, its origin, and the token that begins every path.

A cookie could not replace the token, because browsers send cookies to every other port of the machine.
"""

import re
import secrets
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # on any port, which a tunnel may change
TOKEN_BYTES = 24  # of randomness
_SECURITY_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'self'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class Guard:
    """Wraps the app, and refuses every request that does not come from the app's own page."""

    def __init__(self, app: ASGIApp):
        self._app = app
        self.token = secrets.token_urlsafe(TOKEN_BYTES)
        self.one_time_token = secrets.token_urlsafe(TOKEN_BYTES)  # redirects to `token`, once

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        responder = self._choose_responder(scope)
        await responder({**scope, "root_path": f"/{self.token}"}, receive, send_with_headers)

    def _choose_responder(self, scope: Scope) -> ASGIApp:
        """The app, a redirection to it, or a refusal."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not OWN_HOST.fullmatch(host):
            return _forbidden("Use the address that cprtrack gui printed.")
        own_origin = f"http://{host}"
        if headers.get("origin", own_origin) != own_origin:
            return _forbidden("Other pages may not use cprtrack.")
        if _begins_with(scope["path"], self.one_time_token):
            self.one_time_token = secrets.token_urlsafe(TOKEN_BYTES)
            return RedirectResponse(f"/{self.token}/")
        if not _begins_with(scope["path"], self.token):
            return _forbidden("Open the whole address that cprtrack gui printed, with its token.")
        return self._app


def _begins_with(path: str, token: str) -> bool:
    """Whether the path's first part is the token. The time that this takes gives nothing of it away."""
    first_part = f"{path}/".split("/")[1]
    return secrets.compare_digest(first_part.encode(), token.encode())


def _forbidden(message: str) -> Response:
    return PlainTextResponse(message, HTTPStatus.FORBIDDEN)
