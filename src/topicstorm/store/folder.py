"""Results in a folder of JSON Lines files."""

import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec
import numpy as np
import polars as pl
from msgspec import json

from topicstorm.core.errors import UsageError
from topicstorm.engine.steering import Action
from topicstorm.posts import STORED, Posts
from topicstorm.results import Rejection, Summary, TaskError, Window
from topicstorm.store.base import (
    Results,
    Writer,
    copy_results,
    require_known_format,
    without_examples,
    without_texts,
)

SUMMARY = "summary.json"
STEERING = "steering.json"
# Each lists that field of every window, an item a line.
FLAT = ("topics", "events", "relations", "forecasts")
LINES = ("posts", "windows", "rejected", "index", "deleted", *FLAT)
FILES = (*(f"{name}.jsonl" for name in LINES), STEERING, "report.html", SUMMARY)
BLOCK_POSTS = 50_000

_WRITTEN = pl.Schema({**STORED, "window": pl.String(), "created_at": pl.String()})
del _WRITTEN["time"]
_CREATED_AT = pl.col("time").cast(pl.Datetime("ms")).dt.to_string("%FT%T%.3fZ")
Document = TypeVar("Document")


class _Extent(msgspec.Struct):
    """A line of index.jsonl: where a window's document and posts lie, as (offset, length) in bytes."""

    window: int | None  # None for posts that have no topic because they were not mined.
    document: tuple[int, int]
    posts: tuple[int, int]


class _Marker(msgspec.Struct):
    format: int
    origin: str
    revision: str


class FolderResults(Results):
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self._steering_lock = threading.Lock()
        self._index: tuple[object, list[_Extent], dict[int | None, _Extent]] = (None, [], {})

    def summary(self) -> Summary:
        marker = _read_marker(self.path)
        if marker is None:
            raise UsageError(
                f"{self.path} holds no results. Name a folder that `topicstorm run --out` wrote."
            )
        require_known_format(marker.format, str(self.path))
        return self._decode(SUMMARY, (self.path / SUMMARY).read_bytes(), Summary)

    def rejections(self) -> Iterator[Rejection]:
        return self._lines("rejected.jsonl", Rejection)

    def errors(self) -> list[TaskError]:
        return []  # A run in one process stops at its first error.

    def deleted(self) -> Set[str]:
        return set(self._lines("deleted.jsonl", str))

    def steering(self) -> list[Action]:
        path = self.path / STEERING
        return self._decode(STEERING, path.read_bytes(), list[Action]) if path.exists() else []

    def _edit_steering(self, edit: Callable[[list[Action]], None]) -> None:
        with self._steering_lock:
            actions = self.steering()
            edit(actions)
            _replace(self.path / STEERING, actions)

    def span(self) -> tuple[int, int] | None:
        starts = [start for start in self._extents()[1] if start is not None]
        return (min(starts), max(starts)) if starts else None

    def _window(self, start: int) -> Window | None:
        extent = self._extents()[1].get(start)
        return self._read_window(extent) if extent else None

    def _read_window(self, extent: _Extent) -> Window:
        return self._decode("windows.jsonl", self._read("windows.jsonl", extent.document), Window)

    def _windows(self, after: int | None) -> list[Window]:
        return [
            self._read_window(extent)
            for extent in self._extents()[0]
            if extent.window is not None and (after is None or extent.window > after)
        ]

    def _posts(self, window: int) -> Posts:
        extent = self._extents()[1].get(window)
        return self._read_posts(extent) if extent else STORED.to_frame()

    def _unmined_posts(self) -> Iterator[Posts]:
        return (self._read_posts(extent) for extent in self._extents()[0] if extent.window is None)

    def _extents(self) -> tuple[list[_Extent], dict[int | None, _Extent]]:
        path = self.path / "index.jsonl"
        status = path.stat() if path.exists() else None
        version = status and (status.st_ino, status.st_size, status.st_mtime_ns)
        if version != self._index[0]:
            extents = list(self._lines(path.name, _Extent))
            self._index = (version, extents, {extent.window: extent for extent in extents})
        return self._index[1:]

    def _read_posts(self, extent: _Extent) -> Posts:
        if not (lines := self._read("posts.jsonl", extent.posts)):
            return STORED.to_frame()
        try:
            posts = pl.read_ndjson(lines, schema=_WRITTEN)
            return posts.with_columns(
                window=_parse_times("window") // 1000, time=_parse_times("created_at")
            ).select(STORED.names())
        except pl.exceptions.PolarsError as error:
            raise self._damaged("posts.jsonl", error) from None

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


class FolderWriter(Writer):
    """Writes beside the folder's earlier results, and replaces them only on success.

    A live stream cannot be run again, so its results are written in place and never replaced.
    """

    results: FolderResults

    def __init__(self, path: Path | str, *, live: bool = False, sweeping: bool = False) -> None:
        self._target = Path(path)
        self._live = live
        self._deleted: set[str] = set()
        self._revision = secrets.token_hex(8)
        self._created = not self._target.exists()
        try:
            self._target.mkdir(parents=True, exist_ok=True)
            if not sweeping:
                _require_replaceable(self._target, live)
            draft = self._target if live else Path(tempfile.mkdtemp(prefix=".draft-", dir=self._target))
            self.results = FolderResults(draft)
            self._files = self._open_files()
        except OSError as error:
            raise UsageError(f"Results cannot go to {path}: {error.strerror}. Name another folder.") from None

    def _open_files(self) -> dict[str, BinaryIO]:
        return {name: (self.results.path / f"{name}.jsonl").open("ab") for name in LINES}

    def add_window(self, window: Window, posts: Iterable[Posts]) -> None:
        window = without_examples(window, self._deleted)
        for name in FLAT:
            self._append(name, ({"window": window.window, **row} for row in window.rows(name)))
        extent = _Extent(window.start, self._append("windows", [window]), self._append_posts(posts))
        self._append("index", [extent])

    def add_unmined(self, posts: Posts) -> None:
        self._append("index", [_Extent(None, (0, 0), self._append_posts([posts]))])

    def add_rejections(self, rejections: Iterable[Rejection]) -> None:
        self._append("rejected", rejections)

    def delete(self, ids: Sequence[str]) -> None:
        self._deleted.update(ids)
        if self._files["index"].tell():  # Otherwise nothing is written yet that needs hiding.
            self._append("deleted", ids)

    def sweep(self) -> None:
        if not self._files["deleted"].tell():
            return
        with FolderWriter(self.results.path, sweeping=True) as swept:
            copy_results(self.results, swept)
        self._close_files()
        self._files, self._revision = self._open_files(), swept._revision

    def save_summary(self, summary: Summary) -> None:
        _replace(self.results.path / SUMMARY, msgspec.structs.replace(summary, revision=self._revision))

    def close(self, succeeded: bool) -> None:
        self._close_files()
        draft = self.results.path
        if not self.results.deleted():
            (draft / "deleted.jsonl").unlink()
        if self._live:
            return
        if succeeded:
            for name in FILES:
                if (draft / name).exists():
                    (draft / name).replace(self._target / name)
                else:
                    (self._target / name).unlink(missing_ok=True)
            self.results.path = self._target
        shutil.rmtree(draft)
        if self._created and not succeeded:
            self._target.rmdir()

    def _close_files(self) -> None:
        for file in self._files.values():
            file.close()

    def _append(self, name: str, documents: Iterable[object]) -> tuple[int, int]:
        file = self._files[name]
        extent = file.tell(), file.write(json.Encoder().encode_lines(documents))
        file.flush()
        return extent

    def _append_posts(self, parts: Iterable[Posts]) -> tuple[int, int]:
        file = self._files["posts"]
        start = file.tell()
        for part in parts:
            for posts in without_texts(part, self._deleted).iter_slices(BLOCK_POSTS):
                _as_written(posts).sink_ndjson(file)
        file.flush()
        return start, file.seek(0, 2) - start


def _as_written(posts: Posts) -> pl.LazyFrame:
    starts = np.unique(posts["window"].to_numpy())
    names = np.datetime_as_string(starts.astype("M8[s]"), timezone="UTC").tolist()
    window = pl.lit(names[0]) if len(names) == 1 else pl.col("window").replace_strict(starts, names)
    return posts.lazy().with_columns(window=window, created_at=_CREATED_AT).select(_WRITTEN.names())


def _parse_times(column: str) -> pl.Expr:
    return pl.col(column).str.to_datetime("%+", time_unit="ms").dt.epoch("ms")


def _replace(path: Path, document: object) -> None:
    draft = path.with_suffix(".draft")
    draft.write_bytes(json.format(json.encode(document)) + b"\n")
    draft.replace(path)


def _read_marker(folder: Path) -> _Marker | None:
    try:
        return json.decode((folder / SUMMARY).read_bytes(), type=_Marker)
    except (OSError, msgspec.DecodeError):
        return None


def _require_replaceable(folder: Path, live: bool) -> None:
    marker = _read_marker(folder)
    if marker is None and (taken := [name for name in FILES if (folder / name).exists()]):
        problem = f"holds a {taken[0]} that is not a result of topicstorm's"
    elif marker and marker.origin == "live":
        problem = "holds the results of a live stream, which cannot be made again"
    elif marker and live:
        problem = "holds earlier results, which a live stream would replace"
    else:
        return
    raise UsageError(f"{folder} {problem}. Name another folder, or empty that one.")
