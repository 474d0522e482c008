"""Serving a site, in a thread beside whatever fills it."""

import ipaddress
import os
import socket
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from typing import Any

import anyio
import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from redis import RedisError
from starlette.exceptions import HTTPException

from topicstorm.core import accounts
from topicstorm.core.errors import TopicstormError, UsageError
from topicstorm.web.api import router
from topicstorm.web.assets import STATIC, plotly_script
from topicstorm.web.guard import Connection, Guard
from topicstorm.web.http import SCHEMAS, refuse
from topicstorm.web.report import Renewal
from topicstorm.web.sites import Site

DEFAULT_PORT = 8000
TOKEN_VARIABLE = "TOPICSTORM_TOKEN"
MIN_TOKEN_LENGTH = 16
_FAILURES = (TopicstormError, RedisError, OSError, HTTPException, RequestValidationError)


class _Files(StaticFiles):
    def file_response(self, full_path: Any, *arguments: Any, **options: Any) -> Any:
        response = super().file_response(full_path, *arguments, **options)
        if str(full_path).endswith(".js"):  # Some systems call it text/plain, which a browser will not run.
            response.headers["content-type"] = "text/javascript; charset=utf-8"
        return response


def create_app(site: Site, token: str | None, users: Collection[int]) -> FastAPI:
    app = FastAPI(
        title="topicstorm",
        version=version("topicstorm"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # Both fetch their scripts from the internet.
        redoc_url=None,
        exception_handlers=dict.fromkeys(_FAILURES, refuse),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.site, app.state.stopping = site, threading.Event()
    app.state.renewal = Renewal()
    app.state.kafka_threads = anyio.CapacityLimiter(2)  # Waiting for Kafka must not use up the console's.
    app.add_middleware(Guard, token=token, users=users)
    app.include_router(router)
    library = plotly_script()
    app.add_route(
        "/plotly.js", lambda _: FileResponse(library, media_type="text/javascript"), include_in_schema=False
    )
    app.mount("/", _Files(directory=STATIC, html=True))
    describe = app.openapi
    bearer = {"token": {"type": "http", "scheme": "bearer"}}
    ours = {
        "components": {"schemas": SCHEMAS, "securitySchemes": bearer},
        "security": [{"token": []}] if token else [],
    }
    app.openapi = lambda: describe() | ours  # type: ignore[method-assign]
    return app


@contextmanager
def serving(
    site: Site, host: str = "127.0.0.1", port: int | None = None, allow: Collection[str] = ()
) -> Iterator[str]:
    """Yields the console's URL. With no `port` it takes 8000, or a free one if that is taken."""
    token, users = _read_token(), accounts.allowed_ids(allow)
    if token and allow:
        raise UsageError(f"With {TOKEN_VARIABLE} set, whoever has the token is let in. Drop --allow.")
    if not token and not accounts.ARE_KNOWN:
        print(f"{accounts.UNGUARDED} Set {TOKEN_VARIABLE} to keep them out.", file=sys.stderr)
    with closing(site), _listen(host, port, token) as listener:
        app = create_app(site, token, users)
        config = uvicorn.Config(
            app,
            log_level="error",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=3,
            http=Connection,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        address, port = listener.getsockname()[:2]
        thread.start()
        threading.Thread(target=_read_ahead, args=(site,), daemon=True).start()
        try:
            shown = "localhost" if ipaddress.ip_address(address).is_unspecified else address
            yield f"http://{f'[{shown}]' if ':' in shown else shown}:{port}"
        finally:
            app.state.stopping.set()
            server.should_exit = True
            thread.join()


def _read_token() -> str | None:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not (len(token) >= MIN_TOKEN_LENGTH and token.isascii() and token.isprintable()):
        raise UsageError(
            f"{TOKEN_VARIABLE} needs {MIN_TOKEN_LENGTH} or more ASCII characters. "
            "Make one with `openssl rand -hex 24`."
        )
    return token or None


def _listen(host: str, port: int | None, token: str | None) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UsageError(f"--host is {host!r}, which is no address. Give one such as 127.0.0.1.") from None
    family, *_, (address, *_) = min(found)  # IPv4, where a name has both.
    if not token and not ipaddress.ip_address(address).is_loopback:
        raise UsageError(
            f"On {host} other machines could read and change everything. Set {TOKEN_VARIABLE} to a secret, "
            "such as the output of `openssl rand -hex 24`."
        )

    def bind(port: int) -> socket.socket:
        listener = socket.create_server((address, port), family=family, backlog=1024)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each answer waits 40 ms.
        return listener

    if port is None:
        with suppress(OSError):
            return bind(DEFAULT_PORT)
    try:
        return bind(port or 0)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise UsageError(
            f"Cannot listen on {host} port {port or 0}: {reason}. Choose another --port."
        ) from None


def _read_ahead(site: Site) -> None:
    """So that the first visitor finds a long history ready. Whoever asks next is told of any failure."""
    with suppress(TopicstormError, RedisError, OSError):
        histories = [site.history(name) for name in site.names()[:3]]
        for history in histories:
            history.entries()
            history.brief(None, None)
        for history in histories[:1]:
            history.read_posts_ahead()
