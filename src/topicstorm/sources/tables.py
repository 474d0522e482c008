"""From the rows or columns of any table to posts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from operator import itemgetter

import polars as pl

from topicstorm.posts import READ
from topicstorm.sources.batches import Draft, places
from topicstorm.sources.fields import TIME_PARTS, plain_name, titled
from topicstorm.sources.groups import group_fields
from topicstorm.sources.layout import SAMPLE_ROWS, Layout, Row, find_layout
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.times import from_serial_days, time_from_parts, whole_time

Rows = tuple[Sequence[Row], Sequence[int]]  # With the line on which each starts.

_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "null", "NULL", "<NA>", "\\N"]


def read_rows(
    parts: Iterable[Rows], name: str, options: ReadOptions, delimiter: str = ","
) -> Iterator[Draft]:
    parts = (part for part in parts if any(map(any, part[0])))
    rows, numbers = next(parts, ((), ()))
    if not rows:
        return
    start = next(index for index, row in enumerate(rows) if any(row))
    layout = find_layout(rows[start : start + SAMPLE_ROWS], options, name)
    start += layout.first_row
    for part in chain([(rows[start:], numbers[start:])], parts):
        yield _draft_rows(*part, layout, name, options, delimiter)


def _draft_rows(
    rows: Sequence[Row],
    numbers: Sequence[int],
    layout: Layout,
    name: str,
    options: ReadOptions,
    delimiter: str,
) -> Draft:
    regular: Sequence[Row] = rows
    origins: Sequence[int] = range(len(rows))
    problems: dict[int, str] = {}
    if set(map(len, rows)) != {layout.width} or not all(map(any, rows)) or layout.names in rows:
        mended = {}
        for position, row in enumerate(rows):
            try:
                if row != layout.names and any(map(str.strip, row)):  # Joined files repeat their header.
                    mended[position] = row if len(row) == layout.width else _fitted(row, layout, delimiter)
            except ValueError as error:
                problems[position] = str(error)
        origins, regular = list(mended), list(mended.values())
    cells = {
        field: pl.Series(list(map(itemgetter(index), regular)), dtype=pl.String)
        for field, index in layout.columns.items()
    }
    place = places(f"{name}:", numbers)
    draft = draft_columns(cells, layout, options, origins, place, lambda at: delimiter.join(rows[at]))
    draft.problems |= problems
    return draft


def _fitted(row: Row, layout: Layout, delimiter: str) -> Row:
    text, width = layout.columns["text"], layout.width
    if text < len(row) < width:
        return [*row, *[""] * (width - len(row))]
    if len(row) > width and not any(row[width:]):
        return row[:width]
    if len(row) > width == text + 1:  # A last column of text that was typed without quotes.
        return [*row[:text], f"{delimiter} ".join(map(str.lstrip, row[text:]))]
    raise ValueError(
        f"it has {len(row)} columns, not {width}. Put quotes around a text that holds {delimiter!r}."
    )


def draft_columns(
    cells: dict[str, pl.Series],
    layout: Layout,
    options: ReadOptions,
    origins: Sequence[int],
    place: Callable[[int], str],
    quote: Callable[[int], str],
) -> Draft:
    """`cells` holds each field's column, as text."""
    columns = {field: _value(column) for field, column in cells.items() if field != "text"}
    columns["text"] = cells["text"].fill_null("")
    if "title" in columns:
        bodies = columns["text"].set(columns["text"].is_in(_GAPS), "")
        columns["text"] = pl.Series(map(titled, columns["title"], bodies), dtype=pl.String)
    for field in columns.keys() & {"id", "label"}:
        if columns[field].str.contains(".", literal=True).any():
            columns[field] = columns[field].str.replace(r"^(-?\d+)\.0+$", "${1}")
    if "id" in columns:
        ids = columns["id"].str.strip_prefix("'")  # How a spreadsheet is told to leave a number alone.
        rounded = ids.str.contains(r"^\d(?:[.,]\d+[eE]\+?|[eE]\+)\d\d$")
        columns["id"] = ids.set(rounded, None)
    if "year" in columns:
        parts = (columns.get(field, repeat(None)) for field in ("time", *TIME_PARTS))
        columns["time"] = pl.Series(map(time_from_parts, *parts), dtype=pl.String)
    if "time" in columns:
        columns["time"] = from_serial_days(columns["time"])
        if "clock" in columns or "zone" in columns:
            parts = (columns.get(field, repeat(None)) for field in ("time", "clock", "zone"))
            columns["time"] = pl.Series(map(whole_time, *parts), dtype=pl.String)
    posts = pl.DataFrame(columns).match_to_schema(
        dict.fromkeys([*READ, *group_fields(options.by)], pl.String()),
        missing_columns="insert",
        extra_columns="ignore",
    )
    # A post with only a picture has a time or an id. A row of totals or notes has not.
    dated = "time" if "time" in columns else "id"
    stray = (posts["text"] == "") & posts[dated].is_null()
    problems = {origins[row]: "it has no text. Fill it in, or remove the row." for row in stray.arg_true()}
    if problems:
        posts, origins = posts.filter(~stray), [position for position in origins if position not in problems]
    tweet_ids = "time" not in columns and options.time_column is None and _are_tweet_ids(posts["id"], layout)
    draft = Draft(posts, origins, place, quote, problems, numeric_ids=True, tweet_ids=tweet_ids)
    found = {
        field: repr(layout.names[index]) if layout.names else f"column {index + 1}"
        for field, index in layout.columns.items()
        if layout.width > 1 or layout.names
    }
    draft.describe = lambda: (None, found)
    return draft


def _value(column: pl.Series) -> pl.Series:
    column = column.str.strip_chars()
    return column.set(column.is_in(_GAPS), None)


def _are_tweet_ids(ids: pl.Series, layout: Layout) -> bool:
    name = plain_name(layout.names[layout.columns["id"]]) if layout.names and "id" in layout.columns else ""
    # Mastodon's ids look like those of tweets from late 2011.
    return name in ("tweetid", "idstr") or not ids.str.contains(r"^1[0-2]\d{16}$").any()
