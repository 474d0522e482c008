"""WhatsApp's exported chats. A message starts with its time and its sender, and may run over many lines."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import polars as pl

from topicstorm.sources.batches import Draft
from topicstorm.sources.layout import Layout
from topicstorm.sources.limits import BATCH_RECORDS, MAX_TEXT_LENGTH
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
    messages = _messages(chain.from_iterable(parts))
    while found := list(islice(messages, BATCH_RECORDS)):
        yield _draft(found, name, options)


def _messages(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    first, message = 0, ""
    for number, line in enumerate(lines, 1):
        if _START.match(line):
            yield from [(first, message)] if first else []
            first, message = number, line
        elif len(message) < 2 * MAX_TEXT_LENGTH:
            message += line
    yield first, message


def _draft(messages: list[tuple[int, str]], name: str, options: ReadOptions) -> Draft:
    rows = {}
    for position, (_, message) in enumerate(messages):
        if (start := _START.match(message)) and start[4]:
            text = _EDITED.sub("", message[start.end() :].rstrip()).replace("\r\n", "\n")
            if not _NOTICE.fullmatch(text):
                half = f" {start[3].upper()}M" if start[3] else ""
                rows[position] = (
                    f"{start[1]} {start[2]}{half}",
                    start[4].strip("~\u202a\u202c\u202f "),
                    text,
                )
    cells = pl.DataFrame(
        list(rows.values()), dict.fromkeys(_LAYOUT.columns, pl.String), orient="row"
    ).to_dict()
    draft = draft_columns(
        cells,
        _LAYOUT,
        options,
        list(rows),
        lambda at: f"{name}:{messages[at][0]}",
        lambda at: messages[at][1],
    )
    draft.skipped = len(messages) - len(rows)
    return draft
