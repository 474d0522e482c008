"""Results in a folder of JSON Lines files: their layout, and reading them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from pathlib import Path
from typing import TypeVar

import msgspec
import polars as pl
from msgspec import json

from topicstorm.core.errors import UsageError
from topicstorm.engine.steering import Action
from topicstorm.posts import STORED, Posts
from topicstorm.results import Rejection, Summary, TaskError, Window
from topicstorm.store.base import (
    Results,
    require_known_format,
)

POSTS, WINDOWS, TOPICS, THEMES, REJECTED, DELETED, INDEX = (
    f"{name}.jsonl" for name in ("posts", "windows", "topics", "themes", "rejected", "deleted", "index")
)
SUMMARY, STEERING, REPORT, CHECKPOINT = "summary.json", "steering.json", "report.html", "topicstorm.db"
# Each lists that field of every window, an item a line.
FLAT = ("topics", "themes", "events", "relations", "forecasts")
# In the order in which they are changed, so that the index and the summary never run ahead of the rest.
FILES = (
    POSTS,
    WINDOWS,
    *(f"{name}.jsonl" for name in FLAT),
    REJECTED,
    DELETED,
    STEERING,
    REPORT,
    INDEX,
    SUMMARY,
)
TO_THE_END = -1

WRITTEN = pl.Schema({**STORED, "window": pl.String(), "created_at": pl.String()})
del WRITTEN["time"]
Document = TypeVar("Document")


class Extent(msgspec.Struct, omit_defaults=True):
    """A line of index.jsonl: where a window's document, posts, topics and themes lie, as (offset, bytes)."""

    window: int | None  # None for posts that were not mined.
    document: tuple[int, int]
    posts: tuple[int, int]
    topics: tuple[int, int] = (0, 0)
    themes: tuple[int, int] = (0, 0)
    late_for: int | None = None  # The closed window that these posts belong to.


class Marker(msgspec.Struct):
    """What every release's summary.json says of its folder."""

    format: int
    origin: str
    revision: str
    read: int = 0
    continued: bool = False


class _Index:
    def __init__(self, extents: list[Extent], version: object = None) -> None:
        self.extents, self.version = extents, version
        self.windows = {extent.window: extent for extent in extents if extent.window is not None}
        self.late: dict[int | None, list[Extent]] = defaultdict(list)
        for extent in extents:
            if extent.window is None:
                self.late[extent.late_for].append(extent)


class FolderResults(Results):
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self._steering_lock = threading.Lock()
        self._cached = _Index([])

    def summary(self) -> Summary:
        marker = read_marker(self.path)
        if marker is None:
            raise UsageError(
                f"{self.path} holds no results. Name a folder that `topicstorm run --out` wrote."
            )
        require_known_format(marker.format, str(self.path))
        return self._decode(SUMMARY, (self.path / SUMMARY).read_bytes(), Summary)

    def rejections(self) -> Iterator[Rejection]:
        return self._lines(REJECTED, Rejection)

    def errors(self) -> list[TaskError]:
        return []  # A run in one process stops at its first error.

    def deleted(self) -> Set[str]:
        return set(self._lines(DELETED, str))

    def steering(self) -> list[Action]:
        path = self.path / STEERING
        return self._decode(STEERING, path.read_bytes(), list[Action]) if path.exists() else []

    def _edit_steering(self, edit: Callable[[list[Action]], None]) -> None:
        with self._steering_lock:
            actions = self.steering()
            edit(actions)
            write_document(self.path / STEERING, actions)

    def span(self) -> tuple[int, int] | None:
        starts = self._index().windows
        return (min(starts), max(starts)) if starts else None

    def extents(self, until: int) -> list[Extent]:
        """Those in the first `until` bytes of the index."""
        return [self._decode(INDEX, line, Extent) for line in self._read(INDEX, (0, until)).splitlines()]

    def read_window(self, extent: Extent) -> Window:
        return self._decode(WINDOWS, self._read(WINDOWS, extent.document), Window)

    def _window(self, start: int) -> Window | None:
        extent = self._index().windows.get(start)
        return self.read_window(extent) if extent else None

    def _windows(self, after: float, before: float) -> list[Window]:
        windows = self._index().windows
        return [self.read_window(extent) for start, extent in windows.items() if after < start < before]

    def _posts(self, window: int) -> Posts:
        index = self._index()
        if window not in index.windows:
            return STORED.to_frame()
        return pl.concat(map(self.read_posts, [index.windows[window], *index.late.get(window, [])]))

    def _unmined_posts(self) -> Iterator[Posts]:
        return filter(len, map(self.read_posts, self._index().late.get(None, [])))

    def windowless_posts(self, start: int) -> Iterator[Posts]:
        """The late posts for a window that is not here."""
        settled = (extent for extent in self._index().late.get(None, []) if extent.posts[1] != TO_THE_END)
        return (self.read_posts(extent).filter(pl.col("window") == start) for extent in settled)

    def _index(self) -> _Index:
        path = self.path / INDEX
        status = path.stat() if path.exists() else None
        version = status and (status.st_ino, status.st_size, status.st_mtime_ns)
        if version != self._cached.version:
            self._cached = _Index(list(self._lines(INDEX, Extent)), version)
        return self._cached

    def read_posts(self, extent: Extent) -> Posts:
        lines = self._read(POSTS, extent.posts)
        if extent.posts[1] == TO_THE_END:
            lines = lines[: lines.rfind(b"\n") + 1]
        if not lines:
            return STORED.to_frame()
        try:
            posts = pl.read_ndjson(lines, schema=WRITTEN)
            return posts.with_columns(
                window=_parse_times("window") // 1000, time=_parse_times("created_at")
            ).select(STORED.names())
        except pl.exceptions.PolarsError as error:
            raise self._damaged(POSTS, error) from None

    def _read(self, name: str, extent: tuple[int, int]) -> bytes:
        try:
            with (self.path / name).open("rb") as file:
                file.seek(extent[0])
                return file.read(extent[1])
        except OSError as error:
            raise self._damaged(name, error) from None

    def _lines(self, name: str, kind: type[Document]) -> Iterator[Document]:
        if (self.path / name).exists():
            with (self.path / name).open("rb") as file:
                # A line with no end is still being written.
                yield from (self._decode(name, line, kind) for line in file if line.endswith(b"\n"))

    def _decode(self, name: str, data: bytes, kind: type[Document]) -> Document:
        try:
            return json.decode(data, type=kind)
        except msgspec.DecodeError as error:
            raise self._damaged(name, error) from None

    def _damaged(self, name: str, error: Exception) -> UsageError:
        return UsageError(
            f"{self.path / name} was changed after it was written: {error}. Run or export again."
        )


def _parse_times(column: str) -> pl.Expr:
    return pl.col(column).str.to_datetime("%+", time_unit="ms").dt.epoch("ms")


def write_document(path: Path, document: object) -> None:
    draft = path.with_suffix(".draft")
    draft.write_bytes(json.format(json.encode(document)) + b"\n")
    draft.replace(path)


def read_marker(folder: Path) -> Marker | None:
    try:
        return json.decode((folder / SUMMARY).read_bytes(), type=Marker)
    except (OSError, msgspec.DecodeError):
        return None
