"""Cutting JSON into records: a line each, the items of an array, or objects spread over many lines."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import numpy as np

from topicstorm.core.errors import UsageError
from topicstorm.sources.batches import Draft
from topicstorm.sources.containers import Blocks, whole_lines
from topicstorm.sources.limits import BATCH_RECORDS, MAX_RECORD_BYTES
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.records import draft_records

_ARRAY = re.compile(rb"\s*(?:window\.YTD\.[\w.]+\s*=\s*|```\w*\s+)?(?=\[\s*[{\"\]])")
_OBJECT = re.compile(rb'\s*\{\s*"')
_WHOLE_OBJECT = re.compile(rb'\{\s*".*\},?\s*')
_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_IS_STRUCTURE = bytes(byte in b'"[]{},' for byte in range(256))
_DEPTH_CHANGE = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


def read_json(head: bytes, blocks: Blocks, name: str, options: ReadOptions) -> Iterator[Draft] | None:
    """None where `head`, the first of the blocks, does not look like JSON."""
    suffixes = set(PurePath(name.lower()).suffixes)
    lines = [line for line in head[:1_000_000].splitlines()[:200] if line.strip()][:20]
    objects = sum(bool(_WHOLE_OBJECT.fullmatch(line)) for line in lines)
    if (array := _ARRAY.match(head)) and not suffixes & {".csv", ".tsv"}:
        return _read_items(_items(_from(array.end(), blocks), name, in_array=True), name, options)
    if (
        _OBJECT.match(head)
        and not objects
        and len(lines) > 1
        and not _OBJECT.match(lines[1].replace(b" ", b"_"))
    ):
        return _read_items(_items(blocks, name, in_array=False), name, options)
    if _OBJECT.match(head) or suffixes & _SUFFIXES or 2 * objects >= len(lines):
        return _read_lines(blocks, name, options)
    return None


def _from(start: int, blocks: Blocks) -> Blocks:
    yield next(blocks)[start:]
    yield from blocks


def _read_lines(blocks: Blocks, name: str, options: ReadOptions) -> Iterator[Draft]:
    first = 1
    for block in whole_lines(blocks):
        lines = block.splitlines()
        numbers: Sequence[int] = range(first, first + len(lines))
        first += len(lines)
        if not all(map(bytes.strip, lines)):
            numbers = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
            lines = list(filter(bytes.strip, lines))
        yield from _drafts(lines, numbers, f"{name}:", options)


def _read_items(groups: Iterator[list[bytes]], name: str, options: ReadOptions) -> Iterator[Draft]:
    first = 1
    for items in groups:
        records = [b'{"text":%b}' % item if item[0] == ord('"') else item for item in items]
        yield from _drafts(records, range(first, first + len(records)), f"{name}:item ", options)
        first += len(records)


def _drafts(
    records: list[bytes], numbers: Sequence[int], prefix: str, options: ReadOptions
) -> Iterator[Draft]:
    for start in range(0, len(records), BATCH_RECORDS):

        def place(position: int, start: int = start) -> str:
            return f"{prefix}{numbers[start + position]}"

        yield draft_records(records[start : start + BATCH_RECORDS], place, options)


def _items(blocks: Blocks, name: str, *, in_array: bool) -> Iterator[list[bytes]]:
    """The values in one or more arrays, or else at the top level, without parsing them."""
    rest, depth = b"", 0
    for block in blocks:
        data = rest + block
        cuts, depth = _cuts(data, depth, in_array)
        starts = [0, *(cut + 1 for cut in cuts)]
        ends = cuts if in_array else starts[1:]
        yield list(
            filter(
                None, (data[start:end].strip(b", \t\r\n") for start, end in zip(starts, ends, strict=False))
            )
        )
        rest = data[starts[-1] :]
        if len(rest) > MAX_RECORD_BYTES:
            raise UsageError(
                f"{name} has a JSON value over the limit of {MAX_RECORD_BYTES:,} bytes, or an unclosed one. "
                "Write the posts as one array, or one a line."
            )
    if rest := rest.strip(b";` \t\r\n"):
        yield [rest]


def _cuts(data: bytes, depth: int, in_array: bool) -> tuple[list[int], int]:
    """The positions of the bytes that part values, and the depth after the last of them."""
    unescaped = data.replace(b"\\\\", b"  ").replace(b'\\"', b"  ")
    positions = np.flatnonzero(np.frombuffer(unescaped.translate(_IS_STRUCTURE), bool))
    marks = np.frombuffer(data, np.uint8)[positions]
    quotes = marks == ord('"')
    outside = np.flatnonzero(~(np.logical_xor.accumulate(quotes) | quotes))
    positions, changes = positions[outside], _DEPTH_CHANGE[marks[outside]]
    depths = depth + np.cumsum(changes, dtype=np.int32)
    is_cut = (changes < 0) & (depths <= 0)
    if in_array:
        is_cut |= (changes >= 0) & (depths <= 1)
    return positions[is_cut].tolist(), int(depths[is_cut][-1]) if is_cut.any() else depth
