"""WhatsApp's exported chats. A message starts with its time and its sender, and may run over many lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl

from topicstorm.sources.batches import Draft, in_parts, places
from topicstorm.sources.layout import Layout
from topicstorm.sources.limits import MAX_TEXT_LENGTH
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.tables import draft_columns

_START = re.compile(
    r"\u200e?\[?(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}),? (\d\d?[:.]\d\d(?:[:.]\d\d)?)(?:\s?([AaPp])\.?\s?[Mm]\.?)?"
    r"(?:\] | [-–] )(?:([^:\n]{1,80}): )?"
)
# An iPhone marks its own notices as left-to-right. Android puts them in angle brackets.
_NOTICE = re.compile(r"\u200e.*|<[^<>]*>|null|This message was deleted|You deleted this message|")
_EDITED = re.compile(r" \u200e?<This message was edited>$")
_LAYOUT = Layout({"time": 0, "author": 1, "text": 2}, 1)


def is_chat(lines: list[str]) -> bool:
    starts = [_START.match(line) for line in lines[:50] if line.strip()]
    return bool(starts and starts[0]) and any(start and start[4] for start in starts)


def read_chat(parts: Iterable[list[str]], name: str, options: ReadOptions) -> Iterator[Draft]:
    for found in in_parts(_messages(chain.from_iterable(parts))):
        numbers, messages = zip(*found, strict=True)
        rows = {position: row for position, row in enumerate(map(_row, messages)) if row}
        cells = pl.DataFrame(list(rows.values()), dict.fromkeys(_LAYOUT.columns, pl.String), orient="row")
        place = places(f"{name}:", numbers)
        draft = draft_columns(cells.to_dict(), _LAYOUT, options, list(rows), place, messages.__getitem__)
        draft.skipped = len(messages) - len(rows)
        yield draft


def _messages(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    first, message = 0, ""
    for number, line in enumerate(lines, 1):
        if _START.match(line):
            yield from [(first, message)] if first else []
            first, message = number, line
        elif len(message) < 2 * MAX_TEXT_LENGTH:
            message += line
    yield first, message


def _row(message: str) -> tuple[str, str, str] | None:
    """Its time, sender and text. None for a notice."""
    if not (start := _START.match(message)) or not start[4]:
        return None
    text = _EDITED.sub("", message[start.end() :].rstrip()).replace("\r\n", "\n")
    time = f"{start[1]} {start[2]}" + (f" {start[3].upper()}M" if start[3] else "")
    return None if _NOTICE.fullmatch(text) else (time, start[4].strip("~\u202a\u202c\u202f "), text)
