"""Following a live stream: standard input, or a URL."""

import os
import select
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from topicstorm.sources.containers import lines_of
from topicstorm.sources.limits import BATCH_RECORDS, BLOCK_BYTES
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.records import Batch, parse_records
from topicstorm.sources.remote import cursor_after, is_stream, subscribe

PATIENCE_SECONDS = 0.25
PIPE_BYTES = 1 << 20  # The most that a pipe holds. This much is still read after an interruption.


def place_name(name: str) -> str:
    """What an input is called in its records' places. A URL may hold a token."""
    return "stdin" if name == "-" else "stream" if is_stream(name) else name


def follow(
    name: str,
    options: ReadOptions = ReadOptions(),
    interrupted: Callable[[], bool] = lambda: False,
    cursor: int | None = None,
) -> Iterator[Batch]:
    """Yield what has arrived, and an empty batch now and then while nothing does, so that time can pass.

    Once `interrupted`, it yields what it has taken from the stream, and ends. `cursor` is an earlier batch's.
    """
    inbox = _Inbox()
    if name == "-":
        records = lines_of(_piped(sys.stdin.fileno(), interrupted))
    else:
        records = _until(subscribe(name, inbox.closed, cursor), interrupted)
    threading.Thread(target=inbox.fill, args=(records,), daemon=True).start()
    try:
        while (arrived := inbox.take()) is not None:
            if not arrived and name != "-" and interrupted():
                break  # A silent socket has nothing more to give, and its reader cannot be woken.
            batch = _parse(arrived, place_name(name), options)
            reached = cursor_after(arrived[-1][1]) if arrived and name != "-" else None
            yield replace(batch, behind=inbox.was_full, cursor=reached)
    finally:
        inbox.closed.set()


def _parse(arrived: list[tuple[int, bytes]], source: str, options: ReadOptions) -> Batch:
    return parse_records([record for _, record in arrived], lambda at: f"{source}:{arrived[at][0]}", options)


def _until(records: Iterator[bytes], interrupted: Callable[[], bool]) -> Iterator[bytes]:
    """It goes on for a moment, to empty the connection's buffers."""
    deadline = float("inf")
    for record in records:
        yield record
        if interrupted() and (now := time.monotonic()) > (deadline := min(deadline, now + PATIENCE_SECONDS)):
            return


def _piped(pipe: int, interrupted: Callable[[], bool]) -> Iterator[bytes]:
    """Once `interrupted`, it ends when it is empty. If its writer keeps up, it ends at the end of a line."""
    room, is_whole = PIPE_BYTES, True
    while room > (0 if is_whole else -PIPE_BYTES):
        ending = interrupted()
        patience = PATIENCE_SECONDS * (1 if not ending else 0 if is_whole else 4)
        is_ready = select.select([pipe], [], [], patience)[0]
        if is_ready and (data := os.read(pipe, 1 << 16 if room > 0 else 1)):
            room, is_whole = room - ending * len(data), data.endswith(b"\n")
            yield data
        elif is_ready or ending:
            return


class _Inbox:
    """Numbered records on their way between two threads. When it is full, the reading one waits."""

    def __init__(self) -> None:
        self.closed = threading.Event()
        self.was_full = False  # When it was last emptied.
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
            self.was_full = self._is_full()
            records, self._records, self._bytes = self._records, [], 0
            self._changed.notify()
            if records or not self._ended:
                return records
        if self._error:
            raise self._error
        return None
