"""Working out from a table's first rows where its header is, and what its columns hold."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

import polars as pl

from topicstorm.core.errors import UsageError
from topicstorm.sources.fields import TIME_PARTS, find_fields, is_usual
from topicstorm.sources.groups import OWN_FIELDS, find_group, group_fields
from topicstorm.sources.options import NONE, ReadOptions
from topicstorm.sources.times import parse_times

Row = Sequence[str]

SAMPLE_ROWS = 200
MAX_COLUMNS = 16_384  # A spreadsheet's own limit.
_TITLE_ROWS = 50
_VALUE = re.compile(r"\d{5}|\d[-/:]\d\d?[-/:]\d")  # An id or a time, which no header holds.
_OTHER_TIME = re.compile(
    "(?i)user|account|author|page|join|birth|collect|retriev|scrap|crawl|updat|edit|repl"
)
_ZONED = re.compile(r"^1\d{9}(?:\d{3}|\.\d+)?$|:\d\d(?:\.\d+)? ?(?:Z|UTC|GMT|[-+]\d\d)")
_SENTIMENT140 = {"label": 0, "id": 1, "time": 2, "author": 4, "text": 5}


@dataclass(frozen=True)
class Layout:
    columns: dict[str, int]
    width: int
    names: Row = ()  # Empty for a table with no header.
    first_row: int = 0


def header_of(rows: Sequence[Row], options: ReadOptions) -> int | None:
    """The row that names a text column and the most other fields. Titles and notes may stand above it."""
    named = {field: name for field, name in options.columns().items() if not name.isdecimal()}
    scores = {}
    for index, row in enumerate(rows[:_TITLE_ROWS] if options.header is not False else []):
        found = find_fields(row[:MAX_COLUMNS], named)
        text = found.get("text", found.get("title"))
        if text is not None and ("text" in named or len(row[text].split()) <= 3):
            # Among one-column rows, only the first can be told from a short post.
            alone = len(row) == 1 and any(
                len(above) == 1 and len(above[0].split()) > 8 for above in rows[:index]
            )
            if not alone and (len(found) > 2 or not any(map(_VALUE.search, row))):
                scores[index] = (len(found), sum(map(bool, row)))
    return max(scores, key=scores.__getitem__, default=None)


def find_layout(rows: Sequence[Row], options: ReadOptions, name: str) -> Layout:
    widths = Counter(len(row) for row in rows if any(row))
    # Texts that hold the delimiter widen their rows, and may be most of them.
    width = min(width for width, count in widths.items() if 4 * count > max(widths.values()))
    width = width if width > 1 else widths.most_common(1)[0][0]
    if max(map(len, rows)) > MAX_COLUMNS:
        raise UsageError(f"{name} has over {MAX_COLUMNS:,} columns. Save one post a row.")
    header = header_of(rows, options)
    if header is None and options.header is not False:
        filled = [sum(map(bool, row)) for row in rows]
        first = next(
            index for index, count in enumerate(filled) if 2 * count > sorted(filled)[len(rows) // 2]
        )
        if options.header or _names_columns(rows[first], rows[first + 1 :], options):
            header = first
    if header is not None:
        return named_layout(rows[header], rows[header + 1 :], options, name, header + 1)
    body = [row for row in rows if len(row) == width and any(row)]
    guessed = _guess_fields(body)
    columns = {field: index for field, index in guessed.items() if field not in options.columns()}
    columns |= _checked_fields([""] * width, options, name)
    return Layout(_with_text(columns, body, [], name) | _groups([""] * width, options, name), width)


def named_layout(
    names: Row, body: Sequence[Row], options: ReadOptions, name: str, first_row: int = 0
) -> Layout:
    columns = _checked_fields(names, options, name)
    body = [row for row in body if len(row) >= len(names) and any(row)]
    if "time" not in options.columns() and body:
        columns |= _own_time(columns.get("time"), names, body, name)
        if {"time", "year"} <= columns.keys() and holds_times([row[columns["time"]] for row in body]):
            columns = {field: index for field, index in columns.items() if field not in TIME_PARTS}
    if "title" in columns and 5 * len({row[columns["title"]] for row in body} | {""}) < sum(
        bool(row[columns["title"]]) for row in body
    ):
        del columns["title"]  # Many posts share it, so it is their thread's or their product's.
    columns = _with_text(columns, body, names, name) | _groups(names, options, name)
    return Layout(columns, len(names), names, first_row)


def _groups(names: Row, options: ReadOptions, name: str) -> dict[str, int]:
    found = {}
    for column, field in zip(options.by, group_fields(options.by), strict=True):
        if (index := find_group(names, column)) is not None:
            found[field] = index
        elif column not in OWN_FIELDS and not options.by_is_optional:
            raise UsageError(f"{name} has no column {column!r} for --by. {_choices(names)}")
    return found


def _own_time(usual: int | None, names: Row, body: Sequence[Row], name: str) -> dict[str, int]:
    """Of the columns that hold the post's own time, one that names its zone is best, then the usual one."""
    cells = {index: [row[index] for row in body] for index in range(len(names))}
    known = [index for index in cells if is_usual("time", names[index])]
    others = [index for index in cells if not _OTHER_TIME.search(names[index])]
    dated = [index for index in known or others if holds_times(cells[index], epoch=bool(known))]
    dated = [index for index in dated if any(map(_ZONED.search, cells[index]))] or dated
    if usual in dated or not dated:
        return {}
    if len(dated) > 1 and not known:
        choices = " or ".join(repr(names[index]) for index in dated[:5])
        raise UsageError(f"{name} has times in {choices}. Choose one with --time-column, or none.")
    return {"time": dated[0]}


def _checked_fields(names: Row, options: ReadOptions, name: str) -> dict[str, int]:
    found = find_fields(names, options.columns())
    for field, column in options.columns().items():
        if field not in found and column != NONE:
            raise UsageError(f"{name} has no column {column!r} for --{field}-column. {_choices(names)}")
    return found


def _choices(names: Row) -> str:
    if not any(names):
        return "It has no header, so give a column's number, from 1."
    return f"Choose from {', '.join(repr(name[:40]) for name in names[:30])}."


def _with_text(columns: dict[str, int], body: Sequence[Row], names: Row, name: str) -> dict[str, int]:
    """Failing a name, the text is the column with clearly the most words."""
    if "text" in columns:
        return columns
    width = len(names) or len(body[0])
    words = [_words([row[index] for row in body]) * (index not in columns.values()) for index in range(width)]
    most, second = [*sorted(words, reverse=True), 0, 0][:2]
    if most < 2 * second or (most < 2 and (width != 1 or "title" in columns)):
        if "title" in columns:
            return {"text" if field == "title" else field: index for field, index in columns.items()}
        raise UsageError(
            f"{name} has no column that is clearly the text. Give --text-column. {_choices(names)}"
        )
    return columns | {"text": words.index(most)}


def _words(cells: Row) -> float:
    """On average. Two characters count as a word in scripts that have no spaces."""
    counts = (len(re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|[^\W\d_]{2,}", cell[:500])) for cell in cells)
    return mean(counts) if cells else 0


def _names_columns(first: Row, below: Sequence[Row], options: ReadOptions) -> bool:
    if any(_VALUE.search(cell) or cell.isdecimal() or len(cell.split()) > 4 for cell in first):
        return False
    columns = [[row[index] for row in below if len(row) == len(first)] for index in range(len(first))]
    if any(cell and cell in column for cell, column in zip(first, columns, strict=True)):
        return False
    named = {field: name for field, name in options.columns().items() if not name.isdecimal()}
    if len(first) == 1:
        return bool(find_fields(first, named))
    return bool(find_fields(first, named)) or all(len(cell.split()) <= 2 for cell in first)


def holds_times(cells: Row, *, epoch: bool = False) -> bool:
    pattern = r"\d[-/:.]\d\d?[-/:.]\d|\d:\d\d|[A-Za-z]{3}.*\d{4}" + r"|^1\d{9}(?:\d{3}|\.\d+)?$" * epoch
    alike = [cell for cell in cells if len(cell) < 80 and re.search(pattern, cell)]
    if not alike or len(alike) < 0.8 * len(cells):
        return False
    unread = min(len(parse_times(pl.Series(alike), order, "UTC")[1]) for order in ("dmy", "mdy"))
    return unread < 0.2 * len(cells)


def _guess_fields(body: Sequence[Row]) -> dict[str, int]:
    columns = list(zip(*body, strict=True))
    if len(columns) == 1:
        return {}
    dated = [index for index, cells in enumerate(columns) if holds_times(cells)]
    if len(columns) == 6 and dated == [2] and set(columns[0]) <= set("024"):
        return _SENTIMENT140
    dated = dated or [index for index, cells in enumerate(columns) if holds_times(cells, epoch=True)]
    # Only a tweet's id is surely an id. Taking a count or a user's number for one would drop posts.
    ids = [
        index
        for index, cells in enumerate(columns)
        if all(re.fullmatch(r"\d{17,19}", cell) for cell in cells) and len(set(cells)) == len(cells)
    ]
    return {field: found[0] for field, found in (("time", dated), ("id", ids)) if found}
