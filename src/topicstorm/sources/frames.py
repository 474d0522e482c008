"""Parquet files, and Polars and pandas frames."""

from collections.abc import Callable, Iterator
from typing import IO, Any

import polars as pl

from topicstorm.core.errors import UsageError
from topicstorm.sources.batches import Draft, places
from topicstorm.sources.layout import SAMPLE_ROWS, Layout, named_layout
from topicstorm.sources.limits import BATCH_RECORDS
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.platforms import generic
from topicstorm.sources.records import draft_records
from topicstorm.sources.tables import draft_columns

# Columns that mark a platform's own records, kept in a frame.
_PLATFORM_COLUMNS = {
    "extended_tweet",
    "retweeted_status",
    *("note_tweet", "note_post", "referenced_tweets", "referenced_posts"),
    "commit",
    "account",
}


def read_parquet(file: IO[bytes], name: str, options: ReadOptions) -> Iterator[Draft]:
    try:
        yield from read_frame(pl.scan_parquet(file), name, options)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"{name} cannot be read as Parquet: {cause}. Copy it again.") from None


def read_frame(frame: pl.LazyFrame, name: str, options: ReadOptions, first: int = 1) -> Iterator[Draft]:
    sample = frame.head(SAMPLE_ROWS).collect()
    nested = {column.name for column in sample if column.dtype.is_nested()}
    layout = None
    if not nested & {*_PLATFORM_COLUMNS, *(column.split(".")[0] for column in options.by)}:
        cells = [_as_text(column).fill_null("").to_list() for column in sample]
        layout = named_layout(sample.columns, list(zip(*cells, strict=True)), options, name)
        used = [sample.columns[index] for index in sorted(set(layout.columns.values()))]
        frame, layout = (
            (frame, None) if nested & set(used) else (frame.select(pl.selectors.by_name(used)), layout)
        )
    for part in frame.collect_batches(chunk_size=BATCH_RECORDS, lazy=True):
        yield _draft(part, layout, places(f"{name}:", range(first, first + len(part))), options)
        first += len(part)


def _draft(
    part: pl.DataFrame, layout: Layout | None, place: Callable[[int], str], options: ReadOptions
) -> Draft:
    if layout is None:
        return draft_records(part.write_ndjson().encode().splitlines(), place, options)
    cells = {field: _as_text(part[layout.names[index]]) for field, index in layout.columns.items()}
    return draft_columns(cells, layout, options, range(len(part)), place, lambda at: str(part.row(at)))


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        return column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).cast(pl.String) + "Z"
    if column.dtype.is_nested():
        return pl.Series([None] * len(column), dtype=pl.String)
    if column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return _spelled(column.to_list())
    return column.cast(pl.String)


def _spelled(values: list[Any]) -> pl.Series:
    """Bytes that are not UTF-8, and half of an emoji, become a replacement character."""
    encoded = (
        value if value is None or isinstance(value, bytes) else str(value).encode(errors="replace")
        for value in values
    )
    return pl.Series(
        [None if value is None else value.decode(errors="replace") for value in encoded], dtype=pl.String
    )


def from_pandas(frame: Any) -> pl.DataFrame:
    """Polars' own conversion needs PyArrow, and refuses a column of mixed values."""
    if any(frame.index.names) or frame.index.dtype.kind == "M":
        frame = frame.reset_index(allow_duplicates=True)
    columns: dict[str, pl.Series] = {}
    for title, column in frame.items():
        values = column.astype(object).where(column.notna(), None).tolist()
        try:
            series = pl.Series(values, dtype=pl.String)
        except (TypeError, ValueError):
            series = _spelled(list(map(generic.scalar, values)))
        columns.setdefault(str(title), series)
    return pl.DataFrame(columns)
