"""The records of a Jetstream or Mastodon stream, through any number of reconnections."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.error import URLError
from urllib.parse import SplitResult, parse_qsl, urlencode, urljoin, urlsplit

import msgspec

from topicstorm.core.errors import ServiceError, UsageError
from topicstorm.sources.containers import lines_of
from topicstorm.sources.limits import MAX_RECORD_BYTES
from topicstorm.sources.platforms import bluesky

TOKEN_VARIABLE = "TOPICSTORM_STREAM_TOKEN"
REWIND_MICROSECONDS = 3_000_000  # Jetstream advises a few seconds. What comes twice is a duplicate.
SILENCE_SECONDS = 60  # Mastodon sends a heartbeat every 15.
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 30
LONGEST_WAIT_SECONDS = 86_400
MAX_REDIRECTS = 10
# The option that picks collections, in each of Jetstream's protocols. Both take a time as their cursor.
_JETSTREAM_FILTERS = {
    "subscribe": "wantedCollections",
    "network.bsky.jetstream.subscribeEvents": "collections",
}
_REDIRECTS = (301, 302, 303, 307, 308)

_log = logging.getLogger(__name__)


def is_stream(name: str) -> bool:
    return name == "-" or name.lower().startswith(("ws://", "wss://", "http://", "https://"))


def cursor_after(record: bytes) -> int | None:
    """Where to go on after this record, if it is Jetstream's."""
    try:
        return seen - REWIND_MICROSECONDS if (seen := bluesky.time_of_event(record)) else None
    except (ValueError, RecursionError):
        return None


def subscribe(url: str, closed: threading.Event, cursor: int | None = None) -> Iterator[bytes]:
    """A first connection that fails is an error. After that, only a refusal is.

    A server that says when to come back is asked again then, even on the first connection.
    """
    from http.client import HTTPException, InvalidURL

    from websockets.exceptions import InvalidURI, WebSocketException

    subscription, delay = _Subscription(url, cursor), FIRST_RETRY_SECONDS
    while not closed.is_set():
        started, cause, asked = time.monotonic(), "the server closed it", None
        try:
            yield from subscription.records()
            if subscription.finite:
                return
        except (InvalidURI, InvalidURL, UnicodeError):
            raise subscription.malformed() from None
        except (OSError, HTTPException, WebSocketException) as error:
            response = getattr(error, "response", error)
            status = getattr(response, "status_code", getattr(error, "status", None))
            cause = (
                f"HTTP {status}" if status else str(error.reason if isinstance(error, URLError) else error)
            )
            headers = getattr(response, "headers", {})
            if status in _REDIRECTS and "Location" in headers:
                subscription.move(headers["Location"])
                continue
            asked = _retry_after(headers)
            if status and status < 500 and status not in (408, 429):
                remedy = (
                    f"Put an access token in {TOKEN_VARIABLE}." if status in (401, 403) else "Check the URL."
                )
                raise UsageError(f"{subscription.name} refused the stream with {cause}. {remedy}") from None
            if (not subscription.connected and asked is None) or subscription.finite:
                raise ServiceError(f"{subscription.name} cannot be read: {cause}. Check the URL.") from None
        delay = FIRST_RETRY_SECONDS if time.monotonic() - started > LAST_RETRY_SECONDS else delay
        gap = "" if subscription.cursor else " It has no cursor, so posts until then are missed."
        wait = max(delay, asked or 0)
        _log.warning(
            "The stream from %s broke: %s. Reconnecting in %g s.%s", subscription.name, cause, wait, gap
        )
        closed.wait(wait)
        delay = min(2 * delay, LAST_RETRY_SECONDS)


def _retry_after(headers: Any) -> float | None:
    """In seconds. The header gives those, or a date."""
    from email.utils import parsedate_to_datetime

    with suppress(LookupError, ValueError, TypeError):
        value = str(headers["Retry-After"]).strip()
        seconds = int(value) if value.isdecimal() else parsedate_to_datetime(value).timestamp() - time.time()
        return min(seconds, LONGEST_WAIT_SECONDS)
    return None


def is_same_site(old: SplitResult, new: SplitResult) -> bool:
    """The same host or one under it, such as streaming.example.social, and no less secure."""
    is_secure = new.scheme in ("https", "wss") or old.scheme in ("http", "ws")
    return is_secure and f".{new.hostname}".endswith(f".{old.hostname}")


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
        self._given, self._moves = self._url, 0
        self.cursor = cursor if self._url.scheme.startswith("ws") else None
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        self._filter = _JETSTREAM_FILTERS.get(self._url.path.rstrip("/").rpartition("/")[2])
        self._headers = {"Authorization": f"Bearer {token}"} if token and not self._filter else {}
        if not token.isprintable():
            raise UsageError(f"{TOKEN_VARIABLE} has a line break or the like inside it. Copy it again.")

    def malformed(self) -> UsageError:
        return UsageError(f"{self.name} has no valid URL. Write one like wss://HOST/subscribe.")

    def move(self, location: str) -> None:
        """Follow a redirect. A token goes only to the site that the user named."""
        try:
            new = urlsplit(urljoin(self._url.geturl(), location))
        except ValueError:
            raise self.malformed() from None
        if self._url.scheme.startswith("ws"):
            new = new._replace(scheme=new.scheme.replace("http", "ws"))
        self._moves += 1
        if self._moves > MAX_REDIRECTS or not is_stream(new.geturl()):
            raise ServiceError(f"{self.name} redirects, but to no stream. Check the URL.")
        if (self._headers or "access_token=" in self._given.query) and not is_same_site(self._given, new):
            address = f"{new.scheme}://{new.netloc.rpartition('@')[2]}{new.path}"
            raise UsageError(
                f"{self.name} has moved to another site, which was not sent your token. "
                f"If you trust it, give its address: {address!a}"
            )
        self._url = new

    def records(self) -> Iterator[bytes]:
        return self._over_websocket() if self._url.scheme.startswith("ws") else self._over_http()

    def _address(self) -> str:
        query = parse_qsl(self._url.query, keep_blank_values=True)
        if self._filter and self._filter not in dict(query):
            query.append((self._filter, bluesky.POSTS))
        if self.cursor:
            asked = dict(query).get("cursor", "")
            cursor = max(self.cursor, int(asked) if asked.isdecimal() else 0)
            query = [*(pair for pair in query if pair[0] != "cursor"), ("cursor", str(cursor))]
        return self._url._replace(query=urlencode(query)).geturl()

    def _over_websocket(self) -> Iterator[bytes]:
        from websockets.sync.client import reconnect

        class Staying(reconnect):
            def process_redirect(self, exc: Exception) -> Exception:
                return exc

        with Staying(self._address(), additional_headers=self._headers, max_size=MAX_RECORD_BYTES) as socket:
            self.connected, self._moves = True, 0
            while True:
                record = socket.recv(decode=False)
                self.cursor = cursor_after(record) or self.cursor
                yield record

    def _over_http(self) -> Iterator[bytes]:
        from urllib.request import HTTPRedirectHandler, Request, build_opener

        class Staying(HTTPRedirectHandler):
            def redirect_request(self, *_: Any, **__: Any) -> None:
                return None

        request = Request(self._address(), headers={"User-Agent": "topicstorm", **self._headers})
        with build_opener(Staying).open(request, timeout=SILENCE_SECONDS) as response:
            kind = response.headers.get_content_type()
            if kind == "text/html":
                raise UsageError(
                    f"{self.name} is a web page. Give a stream's URL, such as /api/v1/streaming/public."
                )
            self.connected, self._moves = True, 0
            self.finite = kind != "text/event-stream" and response.length is not None
            lines = lines_of(iter(response.read1, b""))
            yield from _events(lines) if kind == "text/event-stream" else lines


def _events(lines: Iterator[bytes]) -> Iterator[bytes]:
    """Server-sent events, as the records that Mastodon's WebSocket would send."""
    event, data = b"", bytearray()
    for line in lines:
        field, _, value = line.partition(b":")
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
