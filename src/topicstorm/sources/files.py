"""Batches from JSON Lines files, standard input and Python iterables."""

import gzip
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BufferedIOBase
from itertools import count, islice
from pathlib import Path
from typing import Any, cast

import msgspec

from topicstorm.errors import UsageError
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.records import MAX_RECORD_BYTES, Batch, parse_records

__all__ = ["ReadOptions", "read_files", "read_iterable"]

BLOCK_BYTES = 4 << 20
STDIN = Path("-")


def read_files(paths: Sequence[str | Path], options: ReadOptions = ReadOptions()) -> Iterator[Batch]:
    paths = [Path(path) for path in paths]
    for path in paths:
        if path != STDIN and (path.is_dir() or not path.exists()):
            raise UsageError(
                f"{path} is {'a folder' if path.is_dir() else 'not there'}. Name a file of posts."
            )
    return (batch for path in paths for batch in _read_file(path))


def read_iterable(
    posts: Iterable[Mapping[str, Any] | str], options: ReadOptions = ReadOptions()
) -> Iterator[Batch]:
    """A post is a mapping with the fields of a JSON post, or just its text."""
    remaining = iter(posts)
    for first in count(1, 20_000):
        records = [_as_json(post) for post in islice(remaining, 20_000)]
        if not records:
            return
        yield parse_records(records, lambda position, first=first: f"post:{first + position}")  # type: ignore[misc]


def _as_json(post: Mapping[str, Any] | str) -> bytes:
    return msgspec.json.encode({"text": post} if isinstance(post, str) else post, enc_hook=str)


@contextmanager
def _open(path: Path) -> Iterator[BufferedIOBase]:
    with open(sys.stdin.fileno(), "rb", closefd=False) if path == STDIN else path.open("rb") as stream:  # noqa: PTH123
        yield cast(BufferedIOBase, gzip.open(stream)) if stream.peek(2)[:2] == b"\x1f\x8b" else stream


def _read_file(path: Path) -> Iterator[Batch]:
    name = "stdin" if path == STDIN else str(path)
    lines_read = 0
    try:
        with _open(path) as stream:
            for lines in _blocks_of_lines(stream):
                numbers = [number for number, line in enumerate(lines, lines_read + 1) if line.strip()]
                records = [lines[number - lines_read - 1] for number in numbers]
                yield parse_records(records, lambda position, numbers=numbers: f"{name}:{numbers[position]}")  # type: ignore[misc]
                lines_read += len(lines)
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"{name} cannot be read after line {lines_read}: {error}. Copy it again.") from None


def _blocks_of_lines(stream: BufferedIOBase) -> Iterator[list[bytes]]:
    unfinished = b""
    while block := stream.read(BLOCK_BYTES):
        lines = block.split(b"\n")
        lines[0] = unfinished + lines[0]
        unfinished = lines.pop()[: MAX_RECORD_BYTES + 1]
        yield lines
    yield [unfinished]
