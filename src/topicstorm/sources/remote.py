"""The records of a Jetstream or Mastodon stream, through any number of reconnections."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from typing import IO
from urllib.error import URLError
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from topicstorm.core.errors import ServiceError, UsageError
from topicstorm.sources.limits import MAX_RECORD_BYTES
from topicstorm.sources.platforms import bluesky

TOKEN_VARIABLE = "TOPICSTORM_STREAM_TOKEN"
REWIND_MICROSECONDS = 3_000_000  # Jetstream advises a few seconds. What comes twice is a duplicate.
SILENCE_SECONDS = 60  # Mastodon sends a heartbeat every 15.
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 30

_log = logging.getLogger(__name__)


def lines_of(stream: IO[bytes]) -> Iterator[bytes]:
    """A line past the limit is cut short just past it."""
    while line := stream.readline(MAX_RECORD_BYTES + 1):
        rest = line
        while len(rest) > MAX_RECORD_BYTES and not rest.endswith(b"\n"):
            rest = stream.readline(MAX_RECORD_BYTES + 1)
        yield line


def cursor_after(record: bytes) -> int | None:
    """Where to go on after this record, if it is Jetstream's."""
    try:
        return bluesky.decode_event(record).time_us - REWIND_MICROSECONDS
    except (ValueError, RecursionError):
        return None


def subscribe(url: str, closed: threading.Event, cursor: int | None = None) -> Iterator[bytes]:
    """A first connection that fails is an error. After that, only a refusal is."""
    from http.client import HTTPException, InvalidURL

    from websockets.exceptions import InvalidURI, WebSocketException

    subscription, delay = _Subscription(url, cursor), FIRST_RETRY_SECONDS
    while not closed.is_set():
        started, cause = time.monotonic(), "the server closed it"
        try:
            yield from subscription.records()
            if subscription.finite:
                return
        except (InvalidURI, InvalidURL, UnicodeError):
            raise subscription.malformed() from None
        except (OSError, HTTPException, WebSocketException) as error:
            status = getattr(getattr(error, "response", error), "status_code", getattr(error, "status", None))
            cause = (
                f"HTTP {status}" if status else str(error.reason if isinstance(error, URLError) else error)
            )
            if status and status < 500 and status not in (408, 429):
                remedy = (
                    f"Put an access token in {TOKEN_VARIABLE}." if status in (401, 403) else "Check the URL."
                )
                raise UsageError(f"{subscription.name} refused the stream with {cause}. {remedy}") from None
            if not subscription.connected or subscription.finite:
                raise ServiceError(f"{subscription.name} cannot be read: {cause}. Check the URL.") from None
        delay = FIRST_RETRY_SECONDS if time.monotonic() - started > LAST_RETRY_SECONDS else delay
        gap = "" if subscription.cursor else " It has no cursor, so posts until then are missed."
        _log.warning(
            "The stream from %s broke: %s. Reconnecting in %g s.%s", subscription.name, cause, delay, gap
        )
        closed.wait(delay)
        delay = min(2 * delay, LAST_RETRY_SECONDS)


class _Subscription:
    def __init__(self, url: str, cursor: int | None) -> None:
        self.name = "the stream"
        try:
            self._url = urlsplit(url)
            port = f":{self._url.port}" if self._url.port else ""
        except ValueError:
            raise self.malformed() from None
        self.name = f"{self._url.hostname}{port}{self._url.path}"  # The rest may hold a token.
        self.connected = self.finite = False
        self.cursor = cursor if self._url.scheme.startswith("ws") else None
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        self._is_jetstream = self._url.path.rstrip("/").endswith("/subscribe")
        self._headers = {"Authorization": f"Bearer {token}"} if token and not self._is_jetstream else {}
        if not token.isprintable():
            raise UsageError(f"{TOKEN_VARIABLE} has a line break or the like inside it. Copy it again.")

    def malformed(self) -> UsageError:
        return UsageError(f"{self.name} has no valid URL. Write one like wss://HOST/subscribe.")

    def records(self) -> Iterator[bytes]:
        return self._over_websocket() if self._url.scheme.startswith("ws") else self._over_http()

    def _address(self) -> str:
        query = parse_qsl(self._url.query, keep_blank_values=True)
        if self._is_jetstream and "wantedCollections" not in dict(query):
            query.append(("wantedCollections", bluesky.POSTS))
        if self.cursor:
            asked = dict(query).get("cursor", "")
            cursor = max(self.cursor, int(asked) if asked.isdecimal() else 0)
            query = [*(pair for pair in query if pair[0] != "cursor"), ("cursor", str(cursor))]
        return self._url._replace(query=urlencode(query)).geturl()

    def _over_websocket(self) -> Iterator[bytes]:
        from websockets.sync.client import connect

        with connect(self._address(), additional_headers=self._headers, max_size=MAX_RECORD_BYTES) as socket:
            self.connected = True
            while True:
                record = socket.recv(decode=False)
                self.cursor = cursor_after(record) or self.cursor
                yield record

    def _over_http(self) -> Iterator[bytes]:
        from urllib.request import Request, urlopen

        request = Request(self._address(), headers={"User-Agent": "topicstorm"})
        for header, value in self._headers.items():
            request.add_unredirected_header(header, value)
        with urlopen(request, timeout=SILENCE_SECONDS) as response:
            kind = response.headers.get_content_type()
            if kind == "text/html":
                raise UsageError(
                    f"{self.name} is a web page. Give a stream's URL, such as /api/v1/streaming/public."
                )
            self.connected = True
            self.finite = kind != "text/event-stream" and response.length is not None
            yield from _events(lines_of(response)) if kind == "text/event-stream" else lines_of(response)


def _events(lines: Iterator[bytes]) -> Iterator[bytes]:
    """Server-sent events, as the records that Mastodon's WebSocket would send."""
    event, data = b"", bytearray()
    for line in lines:
        field, _, value = line.rstrip(b"\r\n").partition(b":")
        if field == b"event":
            event = value.strip()
        elif field == b"data" and len(data) <= MAX_RECORD_BYTES:
            data += value.removeprefix(b" ") + b"\n"
        elif not line.strip():
            if data and event:
                name, payload = (part.decode(errors="replace") for part in (event, data[:-1]))
                yield msgspec.json.encode({"event": name, "payload": payload})
            elif data:
                yield bytes(data)
            event, data = b"", bytearray()
