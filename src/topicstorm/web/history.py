"""One task's results, with what is slow to read kept in memory."""

import threading
import time
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl
from msgspec import Raw, convert, json

from topicstorm.core.errors import UsageError
from topicstorm.posts import Posts
from topicstorm.store.base import Results, without_texts
from topicstorm.store.steered import as_steered
from topicstorm.text.tokens import fold
from topicstorm.web.documents import Post, PostPage, outline_of

SEARCH_SECONDS = 0.08
CACHED_POST_BYTES = 100_000_000


@dataclass(frozen=True)
class Entry:
    start: int
    topics: frozenset[str]
    outline: Raw


@dataclass(frozen=True)
class Search:
    topic: str | None = None
    label: str | None = None
    words: str = ""
    start: int | None = None  # Of the first and last windows to look in.
    end: int | None = None


class History:
    def __init__(self, results: Results) -> None:
        self.results = as_steered(results)
        self._lock = threading.Lock()
        self._revision: str | None = None
        self._entries: list[Entry] = []
        self._posts: OrderedDict[int, Posts] = OrderedDict()

    def entries(self, after: int | None = None) -> list[Entry]:
        """Oldest first. Only the windows that have closed since the last call are read."""
        with self._lock:
            revision, span = self.results.summary().revision, self.results.span()
            if revision != self._revision:
                self._revision, self._entries, self._posts = revision, [], OrderedDict()
            kept = [entry for entry in self._entries if span and entry.start >= span[0]]
            if span and not (kept and kept[-1].start == span[1]):
                kept += [
                    Entry(w.start, frozenset(t.topic for t in w.topics), Raw(json.encode(outline_of(w))))
                    for w in self.results.windows(kept[-1].start if kept else None)
                ]
            self._entries = kept
        return kept if after is None else kept[bisect_right(kept, after, key=lambda entry: entry.start) :]

    def find_posts(self, search: Search, limit: int, cursor: str | None) -> PostPage:
        """Stops early when its time is up, so that looking for a rare word holds nobody up."""
        resume, skip = _parse_cursor(cursor)
        starts = list(self._windows_of(search, resume))
        deadline = time.monotonic() + SEARCH_SECONDS
        deleted = self.results.deleted()
        found: list[Post] = []
        for start in starts:
            if start != starts[0] and (len(found) == limit or time.monotonic() > deadline):
                return PostPage(posts=found, next=f"{start}.0")
            posts = self._window_posts(start).filter(*_conditions(search))
            matches = without_texts(posts, deleted).drop_nulls("text").reverse()
            first = skip if start == resume else 0
            page = matches.slice(first, limit - len(found))
            found += map(_post, page.iter_rows(named=True))
            if first + len(page) < len(matches):
                return PostPage(posts=found, next=f"{start}.{first + len(page)}")
        return PostPage(posts=found, next=None)

    def _windows_of(self, search: Search, resume: int | None) -> Iterator[int]:
        for entry in reversed(self.entries(None if search.start is None else search.start - 1)):
            in_time = all(end is None or entry.start <= end for end in (search.end, resume))
            if in_time and (search.topic is None or search.topic in entry.topics):
                yield entry.start

    def _window_posts(self, start: int) -> Posts:
        cache = self._posts
        if (posts := cache.get(start)) is None:
            posts = self.results.posts(start)
            if posts.estimated_size() > CACHED_POST_BYTES / 50:  # A smaller window is quick to read again.
                with self._lock:
                    cache[start] = posts
                    while (
                        len(cache) > 1 and sum(p.estimated_size() for p in cache.values()) > CACHED_POST_BYTES
                    ):
                        cache.popitem(last=False)
        return posts


def _conditions(search: Search) -> Iterator[pl.Expr]:
    yield pl.lit(True)
    if search.topic is not None:
        yield pl.col("topic") == search.topic
    if search.label is not None:
        yield pl.coalesce("corrected", "class") == search.label
    for word in search.words.split():
        if (tag := fold(word)).startswith("#"):
            yield pl.col("hashtags").list.contains(tag[1:])
        else:
            yield pl.col("text").str.contains(f"(?i){pl.escape_regex(word)}")


def _post(row: dict[str, object]) -> Post:
    times = convert([row["window"], row["time"]], tuple[int, int])
    window, created_at = datetime.fromtimestamp(times[0], UTC), datetime.fromtimestamp(times[1] / 1000, UTC)
    return convert(row | {"window": window, "created_at": created_at}, Post)


def _parse_cursor(cursor: str | None) -> tuple[int | None, int]:
    if cursor is None:
        return None, 0
    try:
        start, skip = map(int, cursor.split("."))
    except ValueError:
        skip = -1
    if not 0 <= skip < 2**31:
        raise UsageError(f"cursor is {cursor!r}. Give the `next` of the page before.")
    return start, skip
