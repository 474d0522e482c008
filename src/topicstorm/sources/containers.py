"""Compressed files, and bytes in blocks of whole lines."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import IO, Any

from topicstorm.core.codec import zstd
from topicstorm.core.errors import UsageError
from topicstorm.sources.limits import BLOCK_BYTES, FREELY_EXPANDED_BYTES, MAX_EXPANSION, MAX_RECORD_BYTES

Blocks = Iterator[bytes]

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
        """Recode UTF-16, UTF-32 or a named encoding. A byte-order mark overrules the name."""
        head, blocks = peek(blocks)
        if (form := json.detect_encoding(head)) == "utf-8-sig":
            self.encoding = None
            yield next(blocks).removeprefix(codecs.BOM_UTF8)
        elif form in ("utf-16", "utf-32") or (form.startswith("utf-16") and not self.encoding):
            self.encoding = form
        if self.encoding:
            errors = "replace" if codecs.lookup(self.encoding).name.startswith("utf") else "strict"
            texts = codecs.iterdecode(blocks, self.encoding, errors)
            blocks = (text.encode(errors="replace") for text in texts)
        try:
            yield from blocks
        except UnicodeError:
            raise UsageError(f"{self._name} is not in {self.encoding}. Name another --encoding.") from None

    def detected(self, block: bytes) -> bytes:
        """Of whole lines. chardet is not shown those in UTF-8, or one stray byte would garble them all."""
        if _is_utf8(block):
            return block
        import ftfy.bad_codecs  # noqa: F401  # For emoji that Java and R write as two halves.

        lines = block.splitlines(keepends=True)
        odd = dict.fromkeys(line for line in lines if not _is_utf8(line, "utf-8-variants"))
        self.encoding = self.encoding or (_detect(b"".join(odd)) if odd else None)
        is_mixed = 10 * len({line for line in lines if not line.isascii()}) > 11 * len(odd)
        return "".join(
            line.decode("utf-8-variants" if is_mixed and line not in odd else str(self.encoding), "replace")
            for line in lines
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
    unfinished = bytearray()
    for block in blocks:
        # A final \r may be half of \r\n.
        end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
        if end:
            yield b"".join((unfinished, memoryview(block)[:end]))
            unfinished[:] = block[end:]
        elif len(unfinished) <= MAX_RECORD_BYTES:
            unfinished += block
    if unfinished:
        yield bytes(unfinished)


def lines_of(blocks: Iterable[bytes]) -> Iterator[bytes]:
    return chain.from_iterable(map(bytes.splitlines, whole_lines(blocks)))
