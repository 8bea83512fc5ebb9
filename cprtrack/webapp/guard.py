"""Let in only the user's own page: by its host, its origin, and the token that begins every path."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # on any port, which a tunnel may change
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'self'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class Guard:
    """A cookie would not do: browsers send it to every other port of the machine."""

    def __init__(self, app: ASGIApp):
        self._app, self.token, self.ticket = app, secrets.token_urlsafe(24), secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, given = Headers(scope=scope), f"{scope['path']}/".split("/")[1].encode()
        host, app = headers.get("host", ""), self._app
        if not OWN_HOST.fullmatch(host):
            app = PlainTextResponse("Use the address that cprtrack gui printed.", 403)
        elif headers.get("origin", f"http://{host}") != f"http://{host}":
            app = PlainTextResponse("Other pages may not use cprtrack.", 403)
        elif secrets.compare_digest(given, self.ticket.encode()):
            app, self.ticket = RedirectResponse(f"/{self.token}/"), secrets.token_urlsafe(24)
        elif not secrets.compare_digest(given, self.token.encode()):
            app = PlainTextResponse("Open the whole address that cprtrack gui printed, with its token.", 403)

        async def with_headers(message: Message) -> None:
            for name, value in _HEADERS.items() if message["type"] == "http.response.start" else ():
                MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await app({**scope, "root_path": f"/{self.token}"}, receive, with_headers)
