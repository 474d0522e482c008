"""Cutting JSON into records: a line each, the items of an array, or objects spread over many lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import PurePath

import numpy as np
from msgspec import Raw

from topicstorm.core.errors import UsageError
from topicstorm.sources.batches import Draft, described, in_parts, places
from topicstorm.sources.containers import Blocks, peek, whole_lines
from topicstorm.sources.groups import PAGES
from topicstorm.sources.limits import BATCH_RECORDS, BLOCK_BYTES, MAX_DOCUMENT_BYTES, MAX_RECORD_BYTES
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.records import draft_records
from topicstorm.sources.shapes import page_entries

_ARRAY = re.compile(rb"\s*(?:window\.YTD\.[\w.]+\s*=\s*|```\w*\s+)?(?=\[\s*[{\"\]])")
_OBJECT = re.compile(rb'\s*\{\s*"')
_WHOLE_OBJECT = re.compile(rb'\{\s*".*\},?\s*')
_PAGE = re.compile(rb'"(?:%b)"\s*:\s*\[' % "|".join(PAGES).encode())
_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_IS_STRUCTURE = bytes(byte in b'"[]{},' for byte in range(256))
_DEPTH_CHANGE = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)


def is_json(head: bytes, name: str) -> bool:
    suffixes = set(PurePath(name.lower()).suffixes)
    lines = _first_lines(head)
    return bool(
        (_ARRAY.match(head) and not suffixes & {".csv", ".tsv"})
        or _OBJECT.match(head)
        or suffixes & _SUFFIXES
        or 2 * sum(bool(_WHOLE_OBJECT.fullmatch(line)) for line in lines) >= len(lines)
    )


def _first_lines(head: bytes) -> list[bytes]:
    return [line for line in head[:1_000_000].splitlines()[:200] if line.strip()][:20]


def read_json(blocks: Blocks, name: str, options: ReadOptions) -> Iterator[Draft]:
    head, blocks = peek(blocks)
    if _OBJECT.match(head) and b"\n{" not in head and _PAGE.search(head) and not options.text_column:
        entries, blocks = _export(blocks, name, options)
        if entries is not None:
            return described(read_items(in_parts(map(bytes, entries)), f"{name}:item ", options), "JSON")
    lines = _first_lines(head)
    if array := _ARRAY.match(head):
        items = _items(chain([next(blocks)[array.end() :]], blocks), name, in_array=True)
    elif (
        _OBJECT.match(head)
        and not any(map(_WHOLE_OBJECT.fullmatch, lines))
        and len(lines) > 1
        and not _OBJECT.match(lines[1].replace(b" ", b"_"))
    ):
        items = _items(blocks, name, in_array=False)
    else:
        return described(_read_lines(blocks, name, options), "JSON Lines")
    return described(read_items(items, f"{name}:item ", options), "JSON")


def _export(blocks: Blocks, name: str, options: ReadOptions) -> tuple[list[Raw] | None, Blocks]:
    """The records in a file that is one object, such as a chat, and the blocks again."""
    whole = bytearray()
    for block in blocks:
        whole += block
        if len(whole) > MAX_DOCUMENT_BYTES:
            raise UsageError(f"{name} is over the limit of {MAX_DOCUMENT_BYTES:,} bytes. Export it in parts.")
        if b"\n{" in block:
            break
    # --by may name a key of the page itself, which its entries lack.
    is_split = not (options.by and len(whole) <= MAX_RECORD_BYTES)
    again = (bytes(whole[start : start + BLOCK_BYTES]) for start in range(0, len(whole), BLOCK_BYTES))
    return page_entries(whole) if is_split else None, chain(again, blocks)


def _read_lines(blocks: Blocks, name: str, options: ReadOptions) -> Iterator[Draft]:
    first = 1
    for block in whole_lines(blocks):
        lines = block.splitlines()
        numbers: Sequence[int] = range(first, first + len(lines))
        first += len(lines)
        if not all(lines) or any(map(bytes.isspace, lines)):
            numbers = [number for number, line in zip(numbers, lines, strict=True) if line.strip()]
            lines = list(filter(bytes.strip, lines))
        for start in range(0, len(lines), BATCH_RECORDS):
            part = slice(start, start + BATCH_RECORDS)
            yield draft_records(lines[part], places(f"{name}:", numbers[part]), options)


def read_items(
    parts: Iterable[list[bytes]], prefix: str, options: ReadOptions, first: int = 1
) -> Iterator[Draft]:
    """Each item is a JSON record, or a text."""
    for items in parts:
        for some in in_parts(items):
            records = [b'{"text":%b}' % item if item[0] == ord('"') else item for item in some]
            yield draft_records(records, places(prefix, range(first, first + len(records))), options)
            first += len(records)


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
