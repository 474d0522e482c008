"""CSV, TSV and plain text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import PurePath
from typing import TYPE_CHECKING

import polars as pl

from topicstorm.core.errors import UsageError
from topicstorm.sources.batches import Draft, described, places
from topicstorm.sources.containers import Blocks
from topicstorm.sources.layout import SAMPLE_ROWS, Layout, Row, header_of, holds_times
from topicstorm.sources.limits import BATCH_RECORDS, MAX_RECORD_BYTES
from topicstorm.sources.options import NONE, ReadOptions
from topicstorm.sources.platforms.whatsapp import is_chat, read_chat
from topicstorm.sources.tables import Rows, draft_columns, read_rows

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = ",\t;|"
_UNQUOTED = "\t|"  # Those who write these seldom quote a text.
_SAMPLE_CHARACTERS = 500_000
_ONE_COLUMN = Layout({"text": 0}, 1)
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?\s*')


def read_text(blocks: Blocks, name: str, options: ReadOptions) -> Iterator[Draft]:
    """Each block is whole lines of UTF-8."""
    parts = (io.StringIO(block.decode(errors="replace"), newline="").readlines() for block in blocks)
    head = next(parts, [])
    if options.delimiter is None and is_chat(head):
        return described(read_chat(chain([head], parts), name, options), "a WhatsApp chat")
    delimiter = {"tab": "\t", r"\t": "\t"}.get(options.delimiter or "", options.delimiter)
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        head[0], delimiter = "\n", delimiter or hint[1]
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))
    delimiter = delimiter or _find_delimiter(head, name, options)
    if delimiter == NONE:
        return described(_read_lines(chain([head], parts), name, options), "a post a line")
    drafts = read_rows(_rows(chain([head], parts), delimiter, name), name, options, delimiter)
    return described(drafts, {",": "CSV", "\t": "TSV"}.get(delimiter, f"a table parted by {delimiter!r}"))


def _find_delimiter(lines: list[str], name: str, options: ReadOptions) -> str:
    """The one that shows a header, or else gives the most rows one width. Prose has commas too."""
    suffixes = PurePath(name.lower()).suffixes
    sample = "".join(lines[: 5 * SAMPLE_ROWS])[:_SAMPLE_CHARACTERS]
    is_table = ".csv" in suffixes or ".tsv" in suffixes or bool(options.columns() or options.header)
    scores = {}
    for delimiter in _DELIMITERS:
        rows = [row for row in _reader(io.StringIO(sample, newline=""), delimiter, strict=False) if any(row)]
        if not rows:
            continue
        width, count = Counter(map(len, rows)).most_common(1)[0]
        header, share = header_of(rows, options), count / len(rows)
        if header is not None and len(rows[header]) > 1:
            is_regular = width == len(rows[header]) and count > max(2, 0.8 * (len(rows) - header))
            if is_table or header == 0 or is_regular:
                scores[delimiter] = (3, len(rows[header]))
        elif header == 0 and width == 1 and ".txt" not in suffixes:
            scores[delimiter] = (2, 0)
        elif _is_dated(rows):
            scores[delimiter] = (2, width)
        elif width > 1 and share > (0.6 if is_table else 0.9):
            in_prose = sample.count(f"{delimiter} ") > sample.count(delimiter) / 2 and width < 4
            if (
                delimiter == "\t"
                or (not in_prose and (is_table or len(rows) > 2))
                or (is_table and share > 0.95)
            ):
                scores[delimiter] = (1, count * (2 if delimiter == "\t" else 1) + width)
    return max(scores, key=scores.__getitem__, default="," if is_table else NONE)


def _is_dated(rows: Sequence[Row]) -> bool:
    """Whether a column holds times. If so, it is a table, however ragged its texts make it."""
    parted = [row for row in rows[:SAMPLE_ROWS] if len(row) > 1]
    return len(parted) > 0.8 * len(rows[:SAMPLE_ROWS]) and any(
        holds_times([cell if len(cell) > 7 else "" for cell in column])
        for column in islice(zip(*parted, strict=False), 10)
    )


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool) -> "Reader":
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _rows(parts: Iterable[list[str]], delimiter: str, name: str) -> Iterator[Rows]:
    first = 1
    unfinished: list[str] = []
    for part in chain(parts, [None]):
        lines = unfinished + (part or [])
        if max(map(len, lines), default=0) > MAX_RECORD_BYTES:
            number = first + lines.index(max(lines, key=len))
            raise UsageError(f"{name}:{number} is over the limit of {MAX_RECORD_BYTES:,} bytes. Shorten it.")
        rows, starts, used = _parse(lines, delimiter, is_last=part is None or sum(map(len, unfinished)) > 4e6)
        numbers = [first + start for start in starts]
        for start in range(0, len(rows), BATCH_RECORDS):
            yield rows[start : start + BATCH_RECORDS], numbers[start : start + BATCH_RECORDS]
        first, unfinished = first + used, lines[used:]


def _parse(lines: list[str], delimiter: str, *, is_last: bool) -> tuple[list[Row], list[int], int]:
    """The rows, the index of the line on which each starts, and how many lines they used.

    A stray quote would swallow the rows below it, so the lines that it spans are read one by one.
    """
    rows: list[Row] = []
    starts: list[int] = []
    used = 0
    while used < len(lines):
        offset = used
        remaining = iter(lines)
        remaining.__setstate__(offset)  # type: ignore[attr-defined]
        reader = _reader(remaining, delimiter, strict=True)
        try:
            for row in reader:
                end = offset + reader.line_num
                if (
                    end - used > 1
                    and delimiter in _UNQUOTED
                    and _are_rows(lines[used:end], len(row), delimiter)
                ):
                    raise csv.Error
                rows.append(row)
                starts.append(used)
                used = end
        except csv.Error as error:
            if "unexpected end" in str(error) and not is_last:
                break
            end = max(offset + reader.line_num - 1, used + 1)
            rows += [_alone(line, delimiter) for line in lines[used:end]]
            starts += range(used, end)
            used = end
    return rows, starts, used


def _are_rows(lines: Sequence[str], width: int, delimiter: str) -> bool:
    return width > 1 and all(line.count(delimiter) >= width - 1 for line in lines)


def _alone(line: str, delimiter: str) -> Row:
    line = line.rstrip("\r\n")
    if delimiter in _UNQUOTED or line.count('"') == 1:
        return line.split(delimiter)
    return next(_reader([line], delimiter, strict=False), [])


def _read_lines(parts: Iterable[list[str]], name: str, options: ReadOptions) -> Iterator[Draft]:
    first = 1
    for lines in parts:
        texts = pl.Series(lines, dtype=pl.String).str.strip_chars()
        filled = texts != ""
        cells, place = {"text": texts.filter(filled)}, places(f"{name}:", range(first, first + len(lines)))
        yield draft_columns(
            cells, _ONE_COLUMN, options, filled.arg_true().to_list(), place, lines.__getitem__
        )
        first += len(lines)
