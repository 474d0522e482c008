"""One task's results, with what is slow to read kept in memory."""

import threading
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from msgspec import Raw, convert, json

from topicstorm.brief.compose import compose_brief
from topicstorm.brief.document import Brief
from topicstorm.core.errors import UsageError
from topicstorm.core.process import without_collection
from topicstorm.editing.posts import steered_posts
from topicstorm.engine.steering import edits_of
from topicstorm.posts import Posts
from topicstorm.results import Window
from topicstorm.store.base import Results, without_texts
from topicstorm.store.search import Search
from topicstorm.store.steered import as_steered
from topicstorm.web.counts import count_by_value, count_by_window
from topicstorm.web.documents import (
    Matches,
    Post,
    PostCounts,
    PostPage,
    WindowMatches,
    in_outline,
    outline_of,
)
from topicstorm.web.kept_posts import KeptPosts
from topicstorm.web.meaning import nearest_stories

SEARCH_SECONDS = 0.08
CACHED_SEARCHES = 8
CACHED_BRIEFS = 32
DESCRIBING_WORDS = 8

Period = tuple[int | None, int | None]  # The starts of its first and last windows.


@dataclass(frozen=True)
class Entry:
    start: int
    posts: int
    topics: dict[str, tuple[str, str]]  # Each one's name and first words.
    outline: Raw


class History:
    def __init__(self, results: Results) -> None:
        self.results = as_steered(results)
        self._lock = threading.Lock()
        self._revision: str | None = None
        self._entries: list[Entry] = []
        self._stored_revision: str | None = None  # These two outlast steering.
        self._windows: list[Window] = []  # As mined, with only what their outlines need.
        self._posts = KeptPosts(self.results.stored)
        self._briefing = threading.Lock()
        self._counts: dict[tuple[Search, frozenset[str]], dict[int, WindowMatches]] = {}
        self._briefs = lru_cache(CACHED_BRIEFS)(lambda start, end, _: compose_brief(self.results, start, end))

    def entries(self, after: int | None = None) -> list[Entry]:
        """Oldest first. Only the windows that have closed since the last call are read."""
        with self._lock, without_collection():
            stored, summary, span = self.results.stored, self.results.summary(), self.results.span()
            if (revision := stored.summary().revision) != self._stored_revision:
                self._stored_revision, self._windows, self._posts = revision, [], KeptPosts(stored)
            if summary.revision != self._revision or not self._windows:
                self._revision, self._entries, self._counts = summary.revision, [], {}
            gone = (
                bisect_left(self._windows, span[0], key=lambda one: one.start) if span else len(self._windows)
            )
            windows, kept = self._windows[gone:], self._entries[gone:]
            if span and not (windows and windows[-1].start == span[1]):
                windows += map(in_outline, stored.windows(windows[-1].start if windows else None))
            kept += map(_entry, self.results.steered(windows[len(kept) :]))
            self._windows, self._entries = windows, kept
        return kept if after is None else kept[bisect_right(kept, after, key=lambda entry: entry.start) :]

    def brief(self, start: int | None, end: int | None) -> Brief:
        """A long period's takes a second or so, and is every visitor's first page."""
        summary = self.results.summary()
        state = summary.revision, summary.state, summary.read, self.results.span()
        with self._briefing:
            return self._briefs(start, end, (state, frozenset(self.results.deleted())))

    def read_posts_ahead(self) -> None:
        """So that the first search need not."""
        nearest_stories("word", {"": ("", "")})  # Any search loads the vectors and the stemmer.
        for _ in self._matching(Search("word"), self.entries()):
            if self._posts.is_full:
                break
            time.sleep(0.001)  # Lets in whoever waits for other posts.

    def find_posts(self, search: Search, period: Period, limit: int, cursor: str | None) -> PostPage:
        """Stops early when its time is up, so that looking for a rare word holds nobody up."""
        resume, skip = _parse_cursor(cursor)
        starts = [
            one.start for one in self._within(search, period)[::-1] if resume is None or one.start <= resume
        ]
        deadline = time.monotonic() + SEARCH_SECONDS
        counted = self._counts.get((search, frozenset(self.results.deleted())), {})
        starts = [start for start in starts if start not in counted or counted[start].posts]
        found: list[Post] = []
        for start in starts:
            if start != starts[0] and (len(found) == limit or time.monotonic() > deadline):
                return PostPage(posts=found, next=f"{start}.0")
            matches = search.keep(self.results.posts(start).drop_nulls("text")).reverse()
            first = skip if start == resume else 0
            page = matches.slice(first, limit - len(found))
            found += map(_post, page.iter_rows(named=True))
            if first + len(page) < len(matches):
                return PostPage(posts=found, next=f"{start}.{first + len(page)}")
        return PostPage(posts=found, next=None)

    def count_matches(self, search: Search) -> Matches:
        """In every window. A search that is asked again reads only the windows that have closed since."""
        entries, deleted = self.entries(), frozenset(self.results.deleted())
        with self._lock:
            counted = self._counts[search, deleted] = self._counts.pop((search, deleted), {})
            if len(self._counts) > CACHED_SEARCHES:
                del self._counts[next(iter(self._counts))]
        uncounted = [entry for entry in entries if entry.start not in counted]
        for starts, posts in self._matching(search, uncounted, "window"):
            counted |= count_by_window(posts, starts)
        descriptions = {topic: words for entry in entries for topic, words in entry.topics.items()}
        return Matches(
            windows=[counted[entry.start] for entry in entries if counted[entry.start].posts],
            stories=nearest_stories(search.words, descriptions),
        )

    def break_down(self, search: Search, period: Period) -> PostCounts:
        batches = (
            posts for _, posts in self._matching(search, self._within(search, period), "author", "groups")
        )
        return count_by_value(batches, self.results.summary().task.by)

    def _matching(
        self, search: Search, entries: list[Entry], *columns: str
    ) -> Iterator[tuple[set[int], Posts]]:
        """Some windows at a time: their starts, and their matching posts with class, topic and `columns`."""
        deleted, edits = self.results.deleted(), edits_of(self.results.steering())
        needed = list({*columns, *search.columns()})
        for starts, posts in self._posts.read({entry.start: entry.posts for entry in entries}):
            yield starts, search.keep(steered_posts(without_texts(posts, deleted), edits)[needed])

    def _within(self, search: Search, period: Period) -> list[Entry]:
        first, last = period
        return [
            entry
            for entry in self.entries(None if first is None else first - 1)
            if (last is None or entry.start <= last)
            and (search.topic is None or search.topic in entry.topics)
        ]


def _entry(window: Window) -> Entry:
    topics = {topic.topic: (topic.name, " ".join(topic.words[:DESCRIBING_WORDS])) for topic in window.topics}
    return Entry(window.start, window.posts, topics, Raw(json.encode(outline_of(window))))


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
