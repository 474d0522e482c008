"""Who may ask: the allowed accounts' programs and the console's page, or else whoever has the token."""

import hmac
import re
from collections.abc import Collection
from functools import cache, partial
from typing import Any

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from topicstorm.core.accounts import is_allowed
from topicstorm.web.assets import allowed_styles, plotly_script

_LOOPBACK_HOST = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_HEADERS = {
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Connection(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """Finding the account at the other end takes milliseconds, so a connection's requests share an answer."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.app_state = {"is_one_of": cache(partial(is_allowed, self.client, self.server))}


class Guard:
    """A token travels only in a header, never in a cookie, so no other page can borrow it."""

    def __init__(self, app: ASGIApp, token: str | None, users: Collection[int]) -> None:
        self._app = app
        self._token, self._users = token, frozenset(users)
        policy = (
            "default-src 'none'; script-src 'self'; img-src 'self' data:; connect-src 'self'; "
            f"style-src 'self' {allowed_styles(plotly_script().read_bytes())}; "
            "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        )
        self._headers = _HEADERS | {"content-security-policy": policy}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["path"].startswith("/api/")

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                added = self._headers | {"cache-control": "no-store" if is_api else "no-cache"}
                message["headers"] = [*message["headers"], *Headers(added).raw]
            await send(message)

        refusal = self._refusal(scope, is_api)
        await (refusal or self._app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope, is_api: bool) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if self._token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.strip().encode("latin-1"), self._token.encode())
            if not is_api or (is_right and scheme.lower() == "bearer"):
                return None
            error = "This server needs its token. Send the header `Authorization: Bearer TOKEN`."
            return JSONResponse({"error": error}, 401, {"www-authenticate": "Bearer"})
        if not scope["state"]["is_one_of"](self._users):
            error = "This console is another account's. Its owner can let you in with --allow, or a token."
            return JSONResponse({"error": error}, 403)
        # Another site can point its own name at 127.0.0.1, but the browser then sends that name.
        if not _LOOPBACK_HOST.fullmatch(host := headers.get("host", "")):
            error = "Open this server as localhost, or set TOPICSTORM_TOKEN to reach it by another name."
            return JSONResponse({"error": error}, 403)
        is_own_origin = headers.get("origin", f"http://{host}") == f"http://{host}"
        is_own_site = headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        if is_api and not (is_own_origin and is_own_site):
            return JSONResponse({"error": "Another web page may not use this API."}, 403)
        return None
