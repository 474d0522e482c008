"""Results as CSV that a spreadsheet opens as it is, and in which no cell is a formula."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from topicstorm.core.errors import UsageError
from topicstorm.store.base import Results
from topicstorm.store.steered import as_steered

COLUMNS = {
    "windows": "window posts texts authors assigned thin partial sampled",
    "topics": "window topic name posts texts authors words phrases hashtags theme headline",
    "themes": "window theme name posts topics",
    "events": "window kind from to similarity returning notable rank evidence before now",
    "trends": "window topic name share change direction",
    "surges": "window topic name measure observed baseline score rank evidence before now words",
    "forecasts": "window topic name ahead posts low high",
    "relations": "window topics words support confidence",
    "posts": "id window created_at topic class confidence corrected label author lang hashtags text "
    "theme fit",
}
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_EXACT_DIGITS = 15  # A spreadsheet rounds a longer number, and so a post's id.


def write_tables(results: Results, folder: Path) -> None:
    results = results.snapshot()
    paths = {table: folder / f"{table}.csv" for table in COLUMNS}
    for table, path in paths.items():
        if path.exists():
            with path.open("rb") as file:
                # Columns are only ever added at the end, so an earlier release's header starts this one.
                found = file.readline(1000).rstrip()
                if found.count(b",") < 4 or not _header(table).startswith(found):
                    raise UsageError(f"{path} is not an export of topicstorm's. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for table, path in paths.items():
        draft = path.with_suffix(".csv.draft")
        with draft.open("wb") as output:
            output.writelines(render_table(results, table))
        draft.replace(path)


def render_table(results: Results, table: str) -> Iterator[bytes]:
    """Its parts in order, so that a million posts are never in memory at once."""
    results = as_steered(results)
    rows = _posts(results.snapshot()) if table == "posts" else _of_windows(results, table)
    columns = COLUMNS[table].split()
    yield _header(table)
    while some := list(islice(rows, 5000)):
        yield _lines([_cell(row[column]) for column in columns] for row in some)


def _header(table: str) -> bytes:
    return codecs.BOM_UTF8 + _lines([COLUMNS[table].split()])  # Without the mark, Excel assumes a code page.


def _lines(rows: Iterable[Sequence[object]]) -> bytes:
    # Text is always quoted, so that where cells part at semicolons none can begin inside a post.
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, list | tuple):
        value = ", ".join(value)
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, float):
        return round(value, 4)
    if isinstance(value, str):
        is_formula = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
        if is_formula or (len(value) > _EXACT_DIGITS and value.isdigit()):
            return f"'{value}"
    return value


def _of_windows(results: Results, table: str) -> Iterator[dict[str, Any]]:
    for window in results.windows():
        names = {topic.topic: topic.name for topic in window.topics}
        for item in [asdict(window)] if table == "windows" else window.rows(table):
            evidence, headline = item.get("evidence") or {}, item.get("headline") or {}
            yield item | {
                "window": window.window,
                "name": names.get(item.get("topic", ""), item.get("name")),
                "headline": headline.get("text"),
                "evidence": evidence.get("text"),
                "before": evidence.get("before"),
                "now": evidence.get("now"),
            }


def _posts(results: Results) -> Iterator[dict[str, Any]]:
    starts = [window.start for window in results.windows()]
    for posts in chain(map(results.posts, starts), results.unmined_posts()):
        for post in posts.iter_rows(named=True):
            yield post | {
                "window": datetime.fromtimestamp(post["window"], UTC),
                "created_at": datetime.fromtimestamp(post["time"] / 1000, UTC),
            }
