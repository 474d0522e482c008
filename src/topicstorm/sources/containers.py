"""Compressed files, and bytes in blocks of whole lines."""

import bz2
import codecs
import gzip
import io
import lzma
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO, Any

from topicstorm.core.codec import zstd
from topicstorm.core.errors import UsageError
from topicstorm.sources.limits import BLOCK_BYTES, FREELY_EXPANDED_BYTES, MAX_EXPANSION, MAX_RECORD_BYTES

Blocks = Iterator[bytes]

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SAMPLE_BYTES = 200_000
_HEAD_START = 0.015  # A stray £ or ï fits many encodings. Windows' are the commonest, and 1252 above all.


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
    # Reddit's dumps look back over 2 GB. Memory is taken only as that much is unpacked.
    return zstd.open(stream, options={zstd.DecompressionParameter.window_log_max: 31})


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


class Recoder:
    """Turns a file's blocks into UTF-8, and knows what they were."""

    def __init__(self, encoding: str | None, name: str) -> None:
        self.encoding, self._name = encoding, name

    def as_utf8(self, blocks: Blocks) -> Blocks:
        """Recode what has a byte-order mark or a named encoding. Anything else passes as it is."""
        head, blocks = peek(blocks)
        if head.startswith(codecs.BOM_UTF8):
            self.encoding = None
            return chain([next(blocks).removeprefix(codecs.BOM_UTF8)], blocks)
        self.encoding = next((name for mark, name in _MARKS.items() if head.startswith(mark)), self.encoding)
        if self.encoding is None and re.match(rb"(?:[\t-~]\0){4}|(?:\0[\t-~]){4}", head):
            self.encoding = "utf-16-le" if head[0] else "utf-16-be"
        return blocks if self.encoding is None else self._recoded(blocks, self.encoding)

    def _recoded(self, blocks: Blocks, encoding: str) -> Blocks:
        errors = "replace" if codecs.lookup(encoding).name.startswith("utf") else "strict"
        try:
            yield from (text.encode(errors="replace") for text in codecs.iterdecode(blocks, encoding, errors))
        except UnicodeError:
            raise UsageError(f"{self._name} is not in {encoding}. Name another --encoding.") from None

    def detected(self, lines: bytes) -> bytes:
        """Whole lines in any encoding. Where most are UTF-8, as in two files joined, those stay so."""
        if _is_utf8(lines):
            return lines
        import ftfy.bad_codecs  # noqa: F401  # For emoji that Java and R write as two halves.

        parts = lines.splitlines(keepends=True)
        odd = dict.fromkeys(line for line in parts if not _is_utf8(line, "utf-8-variants"))
        is_mixed = 10 * len({line for line in parts if not line.isascii()}) > 11 * len(odd)
        self.encoding = self.encoding or (_detect(b"".join(odd)[:_SAMPLE_BYTES]) if odd else None)
        other = self.encoding or "utf-8"
        return "".join(
            line.decode("utf-8-variants" if is_mixed and line not in odd else other, "replace")
            for line in parts
        ).encode(errors="replace")


def is_legacy(head: bytes) -> bool:
    """Whether three lines or more are not UTF-8, and they are most of those that are not ASCII."""
    if _is_utf8(head[: head.rfind(b"\n") + 1]):
        return False
    lines = [line for line in head.splitlines() if not line.isascii()]
    return sum(not _is_utf8(line) for line in lines) > max(2, len(lines) / 2)


def _is_utf8(data: bytes, variant: str = "utf-8") -> bool:
    try:
        data.decode(variant)
    except UnicodeError:
        return False
    return True


def _detect(sample: bytes) -> str:
    from chardet import EncodingEra, detect_all

    # The old Mac encodings would take over English that has a curly quote.
    eras = EncodingEra.MODERN_WEB | EncodingEra.LEGACY_ISO
    found = detect_all(sample, True, encoding_era=eras, compat_names=False)
    fits = {guess["encoding"] or "cp1252": guess["confidence"] for guess in reversed(found)}
    return max(
        fits, key=lambda name: fits[name] + _HEAD_START * ((name == "cp1252") + name.startswith("cp") / 2)
    )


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
