"""The ways in which a post's time is written."""

import re
import time
from collections import defaultdict
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple
from zoneinfo import available_timezones

import polars as pl

from topicstorm.sources.advice import without_options
from topicstorm.sources.options import DateOrder
from topicstorm.sources.platforms import twitter

_EARLIEST, _LATEST = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) * 1000 for year in (1000, 9000))

_regions = cache(available_timezones)

_LONGEST = 80
_GUESSES = 3  # A column is nearly always spelled in one way, so a few values' spellings are tried on it all.

# Hours east of UTC. CST and IST each name several zones, so they need --timezone.
_OFFSETS = (
    "-10 HST, -9 AKST, -8 PST AKDT, -7 MST PDT, -6 MDT, -5 EST CDT COT PET, -4 EDT, -3 BRT ART, -2 BRST, "
    "0 Z UT UTC GMT WET, 1 BST CET WEST WAT, 2 CEST EET SAST CAT, 3 EEST MSK EAT TRT, 5 PKT, 7 WIB, "
    "8 SGT HKT PHT AWST, 9 JST KST, 10 AEST, 11 AEDT, 12 NZST, 13 NZDT"
)
_ZONES = {name: int(hours) for hours, *names in map(str.split, _OFFSETS.split(",")) for name in names}
_LOCAL = re.compile(r"(.*\d:\d\d(?:\.\d+)?(?: ?[APap][Mm])?)(?: ([^\d+-]+))?")  # And its zone's name.
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d|\d{1,4}$")
_OFFSET = re.compile(r"(?:UTC|GMT)?([-+]?)(0?\d|1[0-4])(?::?(00|30|45))?")
_REGION = re.compile(r"[A-Z][a-z]+/[A-Z][\w/-]+$")
_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_NAMED = {
    spelling: code
    for names, code in ((_MONTHS, "%B"), (_DAYS, "%A"))
    for name in names.split()
    for spelling in (name, name[:3])
}
_DAY_AND_MONTH = r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(?:\d{4}|\d\d)\b"
_PART = re.compile(
    rf"""(?P<ymd>\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?)
    |(?P<compact>^(?:19|20)\d{{6}}(?:T?\d{{4}}(?:\d\d)?)?(?!\d))
    |(?P<numeric>^{_DAY_AND_MONTH.replace(" ", "[ ]")})
    |(?P<clock>\d\d?[:.]\d\d(?!\d)(?:[:.]\d\d(?:\.\d+)?)?)
    |(?P<offset>(?<=[\dMm\ ])(?:UTC|GMT|\ )?[-+]\d\d(?::?\d\d)?(?=$|\ \d{{4}}$|\ \())
    |(?P<number>\d+)(?P<ordinal>st|nd|rd|th)?
    |(?P<word>[A-Za-z]+)
    |(?P<aside>\([A-Za-z\ ]+\)$)
    |(?P<gap>[-\ ,./·])
    |.""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)


class _Spelling(NamedTuple):
    format: str
    minutes_east: int | None  # None where it names no zone.
    region: str | None = None  # Such as Europe/Paris.


def parse_time(value: str | float, zone: str | None = None) -> int:
    """Milliseconds since the epoch. A time that names no zone is in `zone`, or else UTC."""
    times, problems = parse_times(pl.Series([str(value)]), zone=zone)
    if times[0] is None:
        raise ValueError(without_options(problems.get(0) or _problem("", None)))
    return int(times[0])


def parse_times(
    texts: pl.Series, order: DateOrder | None = None, zone: str | None = None
) -> tuple[pl.Series, dict[int, str]]:
    """Each text's time (null where it is missing or unreadable), and the reasons, by position."""
    times = _plausible(texts.str.to_datetime("%+", time_unit="ms", strict=False, cache=False).dt.epoch("ms"))
    if times.null_count() == texts.null_count():
        return times, {}
    texts = _first_days(texts)
    rest = texts.str.strip_chars().to_frame("text").with_row_index("row").filter(times.is_null())
    rest = rest.filter(pl.col("text") != "")

    def take(part: pl.DataFrame, found: pl.Series) -> pl.DataFrame:
        times.scatter(part["row"], found)
        return part.filter(found.is_null())

    rest = take(rest, _from_epoch(rest["text"]))
    for _ in range(_GUESSES):
        if len(rest) and (spelling := _spelling(rest["text"][0], order, zone)):
            rest = take(rest, _parse(rest["text"], spelling, zone))
    alike = defaultdict(list)
    problems: dict[int, str] = {}
    tidied = rest["text"].str.normalize("NFKC").str.replace(r"(:\d\d),(\d)", "${1}.${2}")
    for row, text in zip(rest["row"], tidied, strict=True):
        alike[_spelling(text, order or _own_order(text), zone)].append((row, text))
    for spelling, rows in alike.items():
        part = pl.DataFrame(rows, rest.schema, orient="row")
        unread = take(part, _parse(part["text"], spelling, zone)) if spelling else part
        problems |= {row: _problem(text, order) for row, text in unread.iter_rows()}
    return times, problems


def time_from_parts(given: object, *parts: object) -> str | None:
    """A time from its year, month, day, hour, minute and second, of which the last four may be missing.

    `given` is a Date column beside them, which holds the day or the whole date. The hour may be a Time
    column, which holds the time of day or the whole time.
    """
    beside, year, month, day, hour, minute, second = (
        "" if part is None else str(part).strip().removesuffix(".0") for part in (given, *parts)
    )
    if beside.isdecimal() and len(beside) <= 2:
        day, beside = beside, ""
    if hour and not _TIME_OF_DAY.match(hour):
        return hour
    if beside or not year:
        return beside or None
    if hour.isdecimal() and len(hour) > 2:
        hour, minute = hour[:-2], hour[-2:]
    if year.isdecimal() and len(year) == 2:
        year = ("20" if year < "69" else "19") + year  # As strptime has it.
    day = day or "1"
    date = f"{day} {month} {year}" if month.isalpha() else f"{year}-{month:0>2}-{day:0>2}"
    clock = f"{hour:0>2}:{minute:0>2}:{second:0>2}" if hour.isdecimal() else hour
    return f"{date} {clock}".rstrip()


def whole_time(date: str | None, clock: object, zone: object) -> str | None:
    """A time whose time of day, or zone, may stand in a column of its own."""
    if date and isinstance(clock, str) and ":" not in (day := date.removesuffix(" 00:00:00")):
        date = date if re.match(r"\d{10}", day) else f"{day} {clock}"  # An epoch number is whole already.
    if date and zone is not None and (local := _LOCAL.fullmatch(date[:_LONGEST])) and local[2] not in _ZONES:
        if offset := _OFFSET.fullmatch(zone := str(zone).removesuffix(".0")):
            return f"{local[1]} {offset[1] or '+'}{offset[2]:0>2}{offset[3] or '00'}"
        if zone in _ZONES or _REGION.match(zone) or re.fullmatch("[A-Z]{3,4}", zone):
            return f"{local[1]} {zone}"
    return date


def _first_days(texts: pl.Series) -> pl.Series:
    """A month, or a column of years, stands for its first day."""
    if texts.str.len_bytes().min() > 14:  # type: ignore[operator]
        return texts
    if texts.str.contains(r"^(?:(?:19|20)\d\d(?:\.0|0[1-9]|1[0-2])?)?$").all():
        texts = texts.str.replace(r"^(\d{4})(?:\.0)?$", "${1}01").str.replace(r"^(\d{4})", "${1}-")
    texts = texts.str.replace(r"^(\d\d?)[-/](\d{4})$", "${2}-${1}")
    texts = texts.str.replace(r"^(\d{4})[-/年](\d\d?)月?$", "${1}-${2}-01")
    return texts.str.replace(r"^([A-Za-z]{3,9})[- ](\d{4})$", "1 ${1} ${2}")


def date_orders(texts: pl.Series) -> dict[DateOrder | None, int]:
    """For each order, the first row that can only be read in it. Under None, one that fits both."""
    rows = texts.str.contains(rf"^\s*{_DAY_AND_MONTH}").arg_true()
    if rows.is_empty():
        return {}
    found: dict[DateOrder | None, int] = {}
    dates = texts.gather(rows).str.strip_chars_start().str.head(12)
    for index in dates.arg_unique():
        if date := re.match(_DAY_AND_MONTH, dates[index], re.ASCII):
            first, second = map(int, date.groups())
            if first != second and 0 < min(first, second) <= 12 and max(first, second) <= 31:
                found.setdefault(_own_order(dates[index]), rows[index])
    return found


def tweet_times(ids: pl.Series) -> pl.Series:
    """The time inside each tweet id since November 2010, and null for any other id."""
    times = ids.cast(pl.Int64, strict=False) // (1 << 22) + twitter.EPOCH_MS
    tomorrow = time.time_ns() // 1_000_000 + 86_400_000
    return times.set(~times.is_between(twitter.EPOCH_MS + 86_400_000, tomorrow), None)


def from_serial_days(texts: pl.Series) -> pl.Series:
    """Spell out a column of a spreadsheet's day numbers, such as 42059.48. Any other stays as it is."""
    if not re.fullmatch(r"\d{5}([.,]\d+)?", str(texts.drop_nulls().first())):
        return texts
    days = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if not days.is_between(25_569, 73_051).all():  # 1970 to 2100.
        return texts
    moments = (((days - 25_569) * 86_400).round() * 1000).cast(pl.Int64).cast(pl.Datetime("ms"))
    return moments.dt.to_string("%F %T").fill_null(texts)


def _plausible(times: pl.Series) -> pl.Series:
    return times.set(~times.is_between(_EARLIEST, _LATEST, "left"), None)


def _from_epoch(texts: pl.Series) -> pl.Series:
    """Seconds, milliseconds, microseconds or nanoseconds, whichever falls before the year 5000."""
    number = pl.col("text").cast(pl.Float64, strict=False)
    size = number.abs()
    milliseconds = (
        pl.when(
            pl.col("text").str.contains(
                r"^(?:19|20)\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?$|^\d(?:\.\d{1,7})?[eE]\+?\d\d$"
            )
        )
        .then(None)  # 20240501 is a date, and 1.7E+12 is what a spreadsheet left of a time.
        .when(size < 1e11)
        .then(number * 1000 + 1e-3)
        .when(size < 1e14)
        .then(number)
        .when(size < 1e17)
        .then(number / 1e3)
        .otherwise(number / 1e6 + 1e-3)
    )
    return _plausible(texts.to_frame("text").select(milliseconds.cast(pl.Int64, strict=False)).to_series())


def _own_order(text: str) -> DateOrder | None:
    date = re.match(_DAY_AND_MONTH, text, re.ASCII)
    first, second = map(int, date.groups()) if date else (0, 0)
    return "dmy" if first > 12 or first == second else "mdy" if second > 12 else None


def _spelling(text: str, order: DateOrder | None, zone: str | None) -> _Spelling | None:
    """The format that reads this text, and others like it."""
    if len(text) > _LONGEST:
        return None
    if region := _REGION.search(text):
        local = _spelling(text[: region.start()], order, None) if region[0] in _regions() else None
        return local and _Spelling(local.format + region[0], local.minutes_east, region[0])
    format, minutes_east = "", None
    for part in _PART.finditer(text):
        piece, kind = part[0], part.lastgroup
        if kind == "ymd":
            piece = _numbers_as(piece, "%Y", "%m", "%d")
        elif kind == "compact":
            digits = len(piece.replace("T", ""))
            piece = "%Y%m%d" + "T" * ("T" in piece) + "%H%M%S"[: digits - 8]
        elif kind == "numeric" and order:
            year = "%Y" if piece[-4:].isdigit() else "%y"
            piece = _numbers_as(piece, *(("%d", "%m") if order == "dmy" else ("%m", "%d")), year)
        elif kind == "clock":
            piece = _numbers_as(piece, "%H", "%M", "%S%.f", "").removesuffix(".")
        elif kind == "offset" and "%M" in format:
            sign, hours, minutes = re.findall(r"([-+])(\d\d):?(\d*)", piece)[0]
            minutes_east = int(f"{sign}1") * (int(hours) * 60 + int(minutes or 0))
        elif kind in ("number", "ordinal", "offset"):
            digits = sum(map(str.isdigit, piece))
            piece = re.sub(r"\d+", "%Y" if digits == 4 else "%y" if "%d" in format else "%d", piece)
        elif piece.lower() in _NAMED:
            piece = _NAMED[piece.lower()]
        elif piece.upper() in ("AM", "PM"):
            format, piece = format.replace("%H", "%I"), "%p"
        elif piece.upper() in _ZONES:
            minutes_east = _ZONES[piece.upper()] * 60 if minutes_east is None else minutes_east
        elif not (kind in ("gap", "aside") or piece in ("T", "at") or (zone and _ends_clock(format, piece))):
            return None
        format += piece
    codes = re.findall("%([dmyhs])", format.replace("%M", "").replace("%B", "%m").replace("%I", "%H").lower())
    complete = sorted(codes) in (list("dmy"), list("dhmy"), list("dhmsy"))
    if not complete or ("%p" in format) != ("%I" in format) or abs(minutes_east or 0) > 18 * 60:
        return None
    return _Spelling(format, minutes_east)


def _ends_clock(format: str, piece: str) -> bool:
    """Letters after the time of day, which can only name its zone."""
    return "%M" in format and piece.isalpha()


def _numbers_as(text: str, *codes: str) -> str:
    remaining = iter(codes)
    return re.sub(r"\d+", lambda _: next(remaining), text)


def _parse(texts: pl.Series, spelling: _Spelling, zone: str | None) -> pl.Series:
    local = texts.str.to_datetime(spelling.format, time_unit="ms", strict=False, cache=False)
    if spelling.minutes_east is None and (zone := spelling.region or zone):
        local = local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return _plausible(local.dt.epoch("ms") - (spelling.minutes_east or 0) * 60_000)


def _problem(text: str, order: DateOrder | None) -> str:
    shown = repr(text[:60])
    if re.match(_DAY_AND_MONTH, text, re.ASCII):
        if not (order or _own_order(text)):
            return f"{shown} may have its day or its month first. Say which with --date-order dmy or mdy."
        if order and _own_order(text) not in (None, order) and _spelling(text, order, None):
            return f"{shown} is not a time in the order {order}. Write every date in one order."
    if not _spelling(text, "dmy", None) and _spelling(text, "dmy", "UTC"):
        return f"{shown} is in a zone that is not known by that name. Name it with --timezone."
    return f"{shown} is not a time. Write it like 2024-05-01T09:30:00Z, or give --time-column (or none)."
