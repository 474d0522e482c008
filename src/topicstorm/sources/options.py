"""What a user may say about how to read their files."""

from typing import Literal

import msgspec
import polars as pl

from topicstorm.core.errors import UsageError

DateOrder = Literal["dmy", "mdy"]
NONE = "none"  # As a column or a delimiter: there is none, whatever it looks like.


class ReadOptions(msgspec.Struct, frozen=True, kw_only=True):
    """Each one left as None is worked out from the input. A column is its name, or its number from 1."""

    text_column: str | None = None
    id_column: str | None = None
    time_column: str | None = None
    label_column: str | None = None
    author_column: str | None = None
    lang_column: str | None = None
    tag_column: str | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None  # Of times written with no zone. UTC unless given.
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    sheet: str | None = None
    by: tuple[str, ...] = ()  # The task's, which a run fills in.
    by_is_optional: bool = False  # An input may lack those columns.

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise UsageError(f"--date-order is {self.date_order!r}. Write dmy or mdy.")
        if self.text_column == NONE:
            raise UsageError("--text-column is none, but every post has a text. Name its column.")
        if self.delimiter not in (None, "tab", r"\t", NONE) and (
            len(str(self.delimiter)) != 1 or self.delimiter in ('"', "\r", "\n")
        ):
            raise UsageError(f"--delimiter is {self.delimiter!r}. Give one character, tab or none.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise UsageError(f"--encoding is {self.encoding!r}. Name one such as cp1251.") from None
        try:
            if self.timezone is not None:
                pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(self.timezone)
        except pl.exceptions.PolarsError:
            raise UsageError(f"--timezone is {self.timezone!r}. Name one such as Europe/Paris.") from None

    def overridden(self, by: "ReadOptions") -> "ReadOptions":
        given = {name: value for name, value in msgspec.structs.asdict(by).items() if value is not None}
        written = {
            name: value if name in ("header", "by", "by_is_optional") else str(value)
            for name, value in given.items()
        }
        return msgspec.structs.replace(self, **written)

    def given(self) -> dict[str, str | bool]:
        """Those that the user gave."""
        values = msgspec.structs.asdict(self).items()
        return {name: value for name, value in values if value is not None and not name.startswith("by")}

    def columns(self) -> dict[str, str]:
        """The columns that the user named, by the field of a post that each holds."""
        fields = (name for name in self.__struct_fields__ if name.endswith("_column"))
        return {
            name.removesuffix("_column"): str(column)
            for name in fields
            if (column := getattr(self, name)) is not None
        }
