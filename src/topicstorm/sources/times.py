"""The ways in which a post's time is written."""

from collections.abc import Sequence
from datetime import UTC, datetime

import polars as pl

_EARLIEST, _LATEST = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) * 1000 for year in (1000, 9000))


def parse_time(value: str | float) -> int:
    """Milliseconds since the epoch. A time with no zone is UTC."""
    try:
        milliseconds = _from_text(value.strip()) if isinstance(value, str) else _from_epoch(value)
    except (ValueError, OverflowError):
        milliseconds = _LATEST
    if not _EARLIEST <= milliseconds < _LATEST:
        raise ValueError(f"{str(value)[:60]!r} is not a time. Write it like 2024-05-01T09:30:00Z.")
    return milliseconds


def parse_times(values: Sequence[str | float | None]) -> tuple[pl.Series, dict[int, str]]:
    """Each value's time (null where it is missing or unreadable), and the reasons, by position."""
    texts = pl.Series([value if type(value) is str else None for value in values], dtype=pl.String)
    times = texts.str.to_datetime("%+", time_unit="ms", strict=False, cache=False).dt.epoch("ms")
    others = (~times.is_between(_EARLIEST, _LATEST, "left")).fill_null(True).arg_true()
    parsed: list[int | None] = [None] * len(others)
    problems = {}
    for index, position in enumerate(others):
        if (value := values[position]) is not None and value != "":
            try:
                parsed[index] = parse_time(value)
            except ValueError as error:
                problems[position] = f"created_at {error}"
    return times.scatter(others, pl.Series(parsed, dtype=pl.Int64)), problems


def _from_text(text: str) -> int:
    if len(text) > len("20240501") and text.replace(".", "", 1).isdigit():
        return _from_epoch(float(text))
    moment = datetime.fromisoformat(text)
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1e6) // 1000


def _from_epoch(number: float) -> int:
    """Seconds, milliseconds, microseconds or nanoseconds, whichever falls before the year 5000."""
    milliseconds = number * 1000
    while 1e14 <= abs(milliseconds) < 1e23:
        milliseconds /= 1000
    return int(milliseconds)
