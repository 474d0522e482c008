"""Compressed files, and bytes in blocks of whole lines."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO, Any

from topicstorm.core.errors import UsageError
from topicstorm.sources.limits import BLOCK_BYTES, FREELY_EXPANDED_BYTES, MAX_EXPANSION, MAX_RECORD_BYTES

Blocks = Iterator[bytes]

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Decoding leaves each byte that is not UTF-8 as a surrogate. These are what Windows-1252 means by them.
_WESTERN = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
_NOT_UTF8 = re.compile("[\udc80-\udcff]+")


def blocks_of(stream: IO[bytes]) -> Blocks:
    return iter(lambda: stream.read(BLOCK_BYTES), b"")


def peek(blocks: Blocks) -> tuple[bytes, Blocks]:
    """The first block, and all of them."""
    head = next(blocks, b"")
    return head, chain([head], blocks)


class _BlockStream(io.RawIOBase):
    def __init__(self, blocks: Blocks) -> None:
        self._blocks, self._block = blocks, io.BytesIO()
        self.taken = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._block.readinto(buffer)) and (block := next(self._blocks, None)) is not None:
            self._block = io.BytesIO(block)
        self.taken += count
        return count


def _open_zstandard(stream: IO[bytes]) -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.open(stream)


_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": _open_zstandard,
}


def decompressed(head: bytes, blocks: Blocks, name: str) -> Blocks | None:
    """None for a file that is not compressed."""
    for magic, opener in _OPENERS.items():
        if re.match(magic, head):
            source = _BlockStream(blocks)
            return _within_limit(blocks_of(opener(io.BufferedReader(source))), source, name)
    return None


def _within_limit(blocks: Blocks, source: _BlockStream, name: str) -> Blocks:
    """Suspect blocks are held back, so that a bomb is refused before any time is spent on reading it."""
    held, size = [], 0
    for block in blocks:
        held.append(block)
        size += len(block)
        check_expansion(name, source.taken, size)
        if size <= source.taken * MAX_EXPANSION:
            yield from held
            held = []
    yield from held


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREELY_EXPANDED_BYTES, packed * MAX_EXPANSION):
        raise UsageError(f"{name} expands past the limit of {MAX_EXPANSION} times its size. Unpack it first.")


def as_utf8(blocks: Blocks, encoding: str | None, name: str) -> Blocks:
    """Recode what has a byte-order mark or a named encoding. Anything else passes as it is."""
    head, blocks = peek(blocks)
    if head.startswith(codecs.BOM_UTF8):
        return chain([next(blocks).removeprefix(codecs.BOM_UTF8)], blocks)
    encoding = next((known for mark, known in _MARKS.items() if head.startswith(mark)), encoding)
    if encoding is None and re.match(rb"(?:[\t-~]\0){4}|(?:\0[\t-~]){4}", head):
        encoding = "utf-16-le" if head[0] else "utf-16-be"
    return blocks if encoding is None else _recoded(blocks, encoding, name)


def _recoded(blocks: Blocks, encoding: str, name: str) -> Blocks:
    errors = "replace" if codecs.lookup(encoding).name.startswith("utf") else "strict"
    try:
        yield from (text.encode(errors="replace") for text in codecs.iterdecode(blocks, encoding, errors))
    except UnicodeError:
        raise UsageError(f"{name} is not in {encoding}. Name another --encoding.") from None


def whole_lines(blocks: Iterable[bytes]) -> Blocks:
    """Blocks that end where a line does. A line past the limit is cut short just past it."""
    unfinished = b""
    for block in blocks:
        # A final \r may be half of \r\n.
        end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
        if end:
            yield b"".join((unfinished, memoryview(block)[:end]))
            unfinished = block[end:]
        elif len(unfinished) <= MAX_RECORD_BYTES:
            unfinished += block
    if unfinished:
        yield unfinished


def decode(block: bytes, name: str) -> str:
    """UTF-8, or Windows-1252 where the bytes that are not UTF-8 stand apart, as accents do."""
    try:
        return block.decode()
    except UnicodeDecodeError:
        text = block.decode(errors="surrogateescape")
    runs = list(map(len, _NOT_UTF8.findall(text)))
    crowded = sum(run for run in runs if run > 2)
    if crowded > max(8, sum(runs) / 3, (len(block) - len(text)) / 2):
        raise UsageError(f"{name} is neither UTF-8 nor Western text. Name its --encoding, such as cp1251.")
    return _NOT_UTF8.sub(lambda found: found[0].translate(_WESTERN), text)
