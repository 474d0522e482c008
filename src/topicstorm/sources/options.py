"""What a user may say about how to read their files."""

from typing import Literal

import msgspec


class ReadOptions(msgspec.Struct, frozen=True, kw_only=True):
    """Each one left as None is worked out from the input. A column is its name, or its number from 1."""

    text_column: str | None = None
    id_column: str | None = None
    time_column: str | None = None
    label_column: str | None = None
    author_column: str | None = None
    lang_column: str | None = None
    tag_column: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    timezone: str | None = None  # Of times written with no zone. UTC unless given.
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
