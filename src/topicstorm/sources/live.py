"""Standard input as a live stream."""

import sys
import threading
from collections.abc import Iterator
from queue import Empty, Queue

from topicstorm.sources.records import MAX_RECORD_BYTES, Batch, parse_records

PATIENCE_SECONDS = 0.25


def is_stream(name: str) -> bool:
    return name.startswith(("ws://", "wss://", "http://", "https://"))


def follow(name: str) -> Iterator[Batch]:
    """Yield what has arrived, and an empty batch now and then while nothing does, so that time can pass."""
    lines: Queue[tuple[int, bytes] | None] = Queue(20_000)
    threading.Thread(target=_read_lines, args=(lines,), daemon=True).start()
    ended = False
    while not ended:
        try:
            arrived = [lines.get(timeout=PATIENCE_SECONDS), *(lines.get() for _ in range(lines.qsize()))]
        except Empty:
            arrived = []
        ended = None in arrived
        yield _parse([line for line in arrived if line])


def _parse(lines: list[tuple[int, bytes]]) -> Batch:
    return parse_records([line for _, line in lines], lambda position: f"stdin:{lines[position][0]}")


def _read_lines(lines: Queue[tuple[int, bytes] | None]) -> None:
    stream = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115, PTH123
    for number, line in enumerate(iter(lambda: stream.readline(MAX_RECORD_BYTES + 1), b""), 1):
        rest = line
        while len(rest) > MAX_RECORD_BYTES and not rest.endswith(b"\n"):
            rest = stream.readline(MAX_RECORD_BYTES + 1)
        if line.strip():
            lines.put((number, line))
    lines.put(None)
