"""Results as CSV that a spreadsheet opens as it is, and in which no cell is a formula."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import asdict

from topicstorm.core.errors import UsageError
from topicstorm.posts import group_columns
from topicstorm.results import Window
from topicstorm.settings import Task
from topicstorm.spans import in_zone
from topicstorm.store.base import Results
from topicstorm.store.steered import as_steered

COLUMNS = {
    "windows": "window posts texts authors assigned thin partial sampled",
    "topics": "window topic name posts texts authors words phrases hashtags theme headline "
    "theme_name classes top_authors concentration flag",
    "groups": "window topic name column value posts share_of_topic share_of_group",
    "themes": "window theme name posts topics topic_names",
    "events": "window kind from to similarity returning notable rank evidence before now from_names to_names",
    "trends": "window topic name share change direction",
    "surges": "window topic name measure observed baseline score rank evidence before now words",
    "forecasts": "window topic name ahead posts low high",
    "relations": "window topics words support confidence topic_names",
    "posts": "id window created_at topic class confidence corrected label author lang hashtags text "
    "theme fit topic_name theme_name",
}
_WITH_GROUPS = ("windows", "topics", "posts")  # These end with a column for each of the task's `by`.
_NAMED_LISTS = {"topics": "topic_names", "from": "from_names", "to": "to_names"}
# A formula, or a number such as a post's id that a spreadsheet would round.
_NOT_KEPT_AS_TEXT = re.compile(r"^[\s\x1c-\x1f]*[-=+@＝＋－＠]|^[\t\r]|^\d{16,}$")


def write_tables(results: Results, folder: Path) -> None:
    results = results.snapshot()
    paths = {table: folder / f"{table}.csv" for table in COLUMNS}
    for table, path in paths.items():
        if path.exists():
            with path.open("rb") as file:
                # Columns are only ever added at the end, so an earlier release's header starts this one.
                found = file.readline(1000).rstrip().partition(b',"by_')[0]
                if found.count(b",") < 4 or not _header(COLUMNS[table].split()).startswith(found):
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
    task = results.summary().task
    columns = COLUMNS[table].split() + [f"by_{column}" for column in task.by if table in _WITH_GROUPS]
    yield _header(columns)
    if table == "posts":
        yield from _post_lines(results.snapshot(), task, columns)
        return
    rows = _of_windows(results, task, table)
    while some := list(islice(rows, 5000)):
        yield _lines([_cell(row[column]) for column in columns] for row in some)


def _header(columns: list[str]) -> bytes:
    return codecs.BOM_UTF8 + _lines([columns])  # Without the mark, Excel assumes a code page.


def _lines(rows: Iterable[Sequence[object]]) -> bytes:
    # Text is always quoted, so that where cells part at semicolons none can begin inside a post.
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, dict):
        value = "; ".join(f"{name}: {posts}" for name, posts in value.items())
    if isinstance(value, list | tuple):
        value = ", ".join(value)
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, float):
        return round(value, 4)
    return f"'{value}" if isinstance(value, str) and _NOT_KEPT_AS_TEXT.match(value) else value


def _of_windows(results: Results, task: Task, table: str) -> Iterator[dict[str, Any]]:
    names: dict[str | None, str] = {}  # An event also names topics of the window before.
    for window in results.windows():
        names |= _names(window)
        for item in _items(window, table):
            evidence, headline = item.get("evidence") or {}, item.get("headline") or {}
            groups = item.get("groups", {})
            yield item | {
                "window": in_zone(task, window.start),
                "name": names.get(item.get("topic"), item.get("name")),
                "theme_name": names.get(item.get("theme")),
                "headline": headline.get("text"),
                "evidence": evidence.get("text"),
                "before": evidence.get("before"),
                "now": evidence.get("now"),
                "top_authors": {one["author"]: one["posts"] for one in item.get("top_authors", [])},
                **{f"by_{column}": groups.get(column) for column in task.by},
                **{
                    heading: "; ".join(names.get(topic, "") for topic in item[ids])
                    for ids, heading in _NAMED_LISTS.items()
                    if ids in item and table != "windows"
                },
            }


def _items(window: Window, table: str) -> list[dict[str, Any]]:
    if table == "groups":
        return [
            {
                "topic": topic.topic,
                "column": column,
                "value": value,
                "posts": posts,
                "share_of_topic": posts / max(topic.posts, posts),
                "share_of_group": posts / max(window.groups[column].get(value, 0), posts),
            }
            for topic in window.topics
            for column, values in topic.groups.items()
            for value, posts in values.items()
        ]
    return [asdict(window)] if table == "windows" else window.rows(table)


def _names(window: Window) -> dict[str | None, str]:
    """Of its topics and its themes, whose ids never meet."""
    names: dict[str | None, str] = {theme.theme: theme.name for theme in window.themes}
    return names | {topic.topic: topic.name for topic in window.topics}


def _post_lines(results: Results, task: Task, columns: list[str]) -> Iterator[bytes]:
    """Written as `_cell` and `_lines` would, a column at a time."""
    names = {window.start: _names(window) for window in results.windows()}
    groups = [values.name.prefix("by_") for values in group_columns(task.by)]
    text = pl.col(pl.String).fill_null("")
    for posts in filter(len, chain(map(results.posts, names), results.unmined_posts())):
        known = names.get(posts["window"][0], {})
        cells = posts.lazy().with_columns(
            *groups,
            pl.col(pl.Float32, pl.Float64).cast(pl.Float64).round(4),
            pl.col("hashtags").list.join(", "),
            pl.col("topic", "theme")
            .replace_strict(known, default=None, return_dtype=pl.String)
            .name.suffix("_name"),
            window=_iso(pl.col("window") * 1000, task),
            created_at=_iso(pl.col("time"), task),
        )
        guarded = cells.select(columns).with_columns(
            pl.when(text.str.contains(_NOT_KEPT_AS_TEXT.pattern))
            .then(text.str.replace("^", "'"))
            .otherwise(text)
        )
        yield (
            guarded.collect()
            .write_csv(
                include_header=False, quote_style="non_numeric", line_terminator="\r\n", null_value='""'
            )
            .encode()
        )


def _iso(milliseconds: pl.Expr, task: Task) -> pl.Expr:
    local = milliseconds.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(task.window_zone or "UTC")
    written = local.dt.to_string("%FT%T%.6f%:z")
    return written.str.replace(".000000", "", literal=True).str.replace("+00:00", "Z", literal=True)
