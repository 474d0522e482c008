"""Redis connections that follow the primary, all of a client's together.

A step reads on one connection while it holds a transaction on another, so they must not stay on two servers.
"""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from redis import ReadOnlyError, RedisError

# A former primary may keep its connections and refuse nothing, so its place is looked up this often.
LOOK_SECONDS = 15

Locate = Callable[[], tuple[str, int]]


def following(base: type[Any], locate: Locate | None) -> type[Any]:
    """A connection class for one pool. Once one is closed or told READONLY, each reconnects before use.

    `locate` gives the primary's address. Without it, the pool's own host name is looked up again.
    """
    doubted_at = looked_at = time.monotonic()

    def doubt() -> None:
        nonlocal doubted_at
        doubted_at = time.monotonic()

    class Following(base):
        _opened_at = 0.0

        @staticmethod
        def last_break() -> float:
            """It changes whenever the pool may have reached a server that has restarted, or another one."""
            return doubted_at

        def connect(self) -> None:
            """The pool calls this whenever it hands a connection out."""
            nonlocal looked_at
            if self._sock and hasattr(self, "port") and time.monotonic() > looked_at + LOOK_SECONDS:
                with suppress(RedisError, OSError):  # With no word of a move, the connection stays.
                    places = socket.getaddrinfo(*(locate() if locate else (self.host, self.port)))
                    if self._sock.getpeername() not in [place[-1] for place in places]:
                        doubt()
                looked_at = time.monotonic()
            if self._opened_at < doubted_at:
                super().disconnect()
            super().connect()

        def _connect(self) -> Any:
            self._opened_at = time.monotonic()
            if locate:
                self.host, self.port = locate()
            return super()._connect()

        def disconnect(self, *arguments: Any, **options: Any) -> None:
            doubt()
            super().disconnect(*arguments, **options)

        def read_response(self, *arguments: Any, **options: Any) -> Any:
            try:
                return super().read_response(*arguments, **options)
            except ReadOnlyError:
                doubt()
                raise

    return Following
