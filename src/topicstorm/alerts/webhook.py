"""Delivering alerts to a webhook, at least once, on a thread that nothing waits for.

The URL can hold a secret, so no message here shows any part of it.
"""

import threading
import time
from base64 import b64encode
from collections import deque
from contextlib import suppress
from http.client import HTTPException
from typing import Protocol
from urllib import request
from urllib.error import URLError
from urllib.parse import unquote, urlsplit

from topicstorm.alerts.chats import adapt
from topicstorm.alerts.messages import encode_alerts
from topicstorm.core.errors import TopicstormError, UsageError
from topicstorm.results import Window
from topicstorm.settings import Task

MAX_WAITING = 100_000
TIMEOUT_SECONDS = 10
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 60
LAST_TRY_SECONDS = 10  # A run that has ended gives up after this long with no delivery.
REFUSALS = (400, 413, 422)  # Of one alert, where others may still pass.


class WebhookError(TopicstormError):
    def __init__(self, problem: str, status: int | None = None) -> None:
        super().__init__(f"The webhook {problem}.")
        self.status = status


def check_url(url: str) -> str:
    url = url.strip()
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = url.isascii() and url.isprintable() and " " not in url
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise UsageError("--webhook is not a URL. Write https://HOST/PATH, in ASCII and without spaces.")


def post(url: str, body: bytes) -> None:
    """A redirect is a failure: following one would drop the body, or send it elsewhere."""
    parts, body = adapt(urlsplit(url), body)
    credentials, _, address = parts.netloc.rpartition("@")
    headers = {"Content-Type": "application/json", "User-Agent": "topicstorm"}
    if credentials:
        headers["Authorization"] = f"Basic {b64encode(unquote(credentials).encode()).decode()}"
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    message = request.Request(parts._replace(netloc=address).geturl(), body, headers)
    try:
        with opener.open(message, timeout=TIMEOUT_SECONDS) as answer:
            status = answer.status
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        raise WebhookError(f"could not be reached ({type(cause).__name__})") from None
    if not 200 <= status < 300:
        raise WebhookError(f"answered with status {status}", status)


class Outbox(Protocol):
    def first(self) -> tuple[str, bytes] | None:
        """The URL and the alert that has waited longest."""

    def remove(self, body: bytes) -> None: ...

    def postpone(self) -> None:
        """Move the first behind the others."""


class Courier:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._thread: threading.Thread | None = None
        self._pause, self._resume_at = FIRST_PAUSE_SECONDS, 0.0
        self.failure: Exception | None = None  # The first since the last delivery.

    def nudge(self) -> None:
        """Start on what is waiting, unless that is under way or has just failed. It returns at once."""
        is_idle = not (self._thread and self._thread.is_alive()) and time.monotonic() >= self._resume_at
        if is_idle and self._outbox.first():
            self._thread = threading.Thread(target=self._deliver, daemon=True)
            self._thread.start()

    def _deliver(self) -> None:
        try:
            while waiting := self._outbox.first():
                try:
                    post(*waiting)
                except WebhookError as error:
                    if error.status in REFUSALS:
                        self._outbox.postpone()
                    raise
                self._outbox.remove(waiting[1])
                self._pause, self.failure = FIRST_PAUSE_SECONDS, None
        except Exception as error:  # The outbox can fail too. The alert stays, to be sent again.
            self.failure = self.failure or error
            self._resume_at = time.monotonic() + self._pause
            self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)

    def hurry(self) -> None:
        self._pause, self._resume_at = FIRST_PAUSE_SECONDS, 0.0


class MemoryOutbox:
    """For a run in one process."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._waiting: deque[bytes] = deque(maxlen=MAX_WAITING)
        self._lock = threading.Lock()
        self._unsent = 0
        self.courier = Courier(self)

    def add(self, task: Task, window: Window) -> None:
        alerts = encode_alerts(task, window)
        with self._lock:
            self._waiting.extend(alerts)
            self._unsent += len(alerts)
        self.courier.nudge()

    def first(self) -> tuple[str, bytes] | None:
        with self._lock:
            return (self._url, self._waiting[0]) if self._waiting else None

    def remove(self, body: bytes) -> None:
        with self._lock, suppress(ValueError):  # A full outbox may have pushed it out meanwhile.
            self._unsent -= 1
            self._waiting.remove(body)

    def postpone(self) -> None:
        with self._lock:
            self._waiting.rotate(-1)

    def finish(self) -> str | None:
        """Wait for as long as alerts keep being delivered. Says what was not."""
        self.courier.hurry()
        unsent, give_up_at = -1, 0.0
        while self.first() and (unsent != self._unsent or time.monotonic() < give_up_at):
            if unsent != self._unsent:
                unsent, give_up_at = self._unsent, time.monotonic() + LAST_TRY_SECONDS
            self.courier.nudge()
            time.sleep(0.01)
        if not self._unsent:
            return None
        cause = self.courier.failure or "The webhook was too slow."
        return f"{cause} {self._unsent:,} of this run's alerts were not delivered. The results hold them all."
