"""Following a live stream: standard input, or a URL."""

import sys
import threading
from collections.abc import Iterator

from topicstorm.sources.limits import BATCH_RECORDS, BLOCK_BYTES
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.records import Batch, parse_records
from topicstorm.sources.remote import lines_of, subscribe

PATIENCE_SECONDS = 0.25


def is_stream(name: str) -> bool:
    return name == "-" or name.lower().startswith(("ws://", "wss://", "http://", "https://"))


def place_name(name: str) -> str:
    """What an input is called in its records' places. A URL may hold a token."""
    return "stdin" if name == "-" else "stream" if is_stream(name) else name


def follow(name: str, options: ReadOptions = ReadOptions()) -> Iterator[Batch]:
    """Yield what has arrived, and an empty batch now and then while nothing does, so that time can pass."""
    inbox = _Inbox()
    if name == "-":
        # Not sys.stdin: a thread that waits inside it would abort the interpreter's exit.
        records = lines_of(open(sys.stdin.fileno(), "rb", closefd=False))  # noqa: SIM115
    else:
        records = subscribe(name, inbox.closed)
    threading.Thread(target=inbox.fill, args=(records,), daemon=True).start()
    try:
        while (arrived := inbox.take()) is not None:
            yield _parse(arrived, place_name(name), options)
    finally:
        inbox.closed.set()


def _parse(arrived: list[tuple[int, bytes]], source: str, options: ReadOptions) -> Batch:
    return parse_records([record for _, record in arrived], lambda at: f"{source}:{arrived[at][0]}", options)


class _Inbox:
    """Numbered records on their way between two threads. When it is full, the reading one waits."""

    def __init__(self) -> None:
        self.closed = threading.Event()
        self._changed = threading.Condition()
        self._records: list[tuple[int, bytes]] = []
        self._bytes = 0
        self._ended = False
        self._error: Exception | None = None

    def fill(self, records: Iterator[bytes]) -> None:
        try:
            for number, record in enumerate(records, 1):
                with self._changed:
                    if record.strip():
                        self._records.append((number, record))
                        self._bytes += len(record)
                    while self._is_full() and not self.closed.is_set():
                        self._changed.notify()
                        self._changed.wait(PATIENCE_SECONDS)
                if self.closed.is_set():
                    break
        except Exception as error:
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify()

    def _is_full(self) -> bool:
        return len(self._records) >= BATCH_RECORDS or self._bytes >= BLOCK_BYTES

    def take(self) -> list[tuple[int, bytes]] | None:
        """None once the stream has ended."""
        with self._changed:
            self._changed.wait_for(lambda: self._ended or self._is_full(), PATIENCE_SECONDS)
            records, self._records, self._bytes = self._records, [], 0
            self._changed.notify()
            if records or not self._ended:
                return records
        if self._error:
            raise self._error
        return None
