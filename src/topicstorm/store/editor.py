"""Applying an analyst's edits to stored windows and posts."""

import threading
from bisect import bisect_left

import polars as pl
from msgspec import json
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from topicstorm.editing.classes import Correction, corrected_figures, corrected_window
from topicstorm.editing.posts import steered_posts
from topicstorm.editing.stories import Volumes, joined_volumes, regrouped
from topicstorm.editing.words import Muting, renamed
from topicstorm.engine.steering import Edits
from topicstorm.insights.trends import SPAN
from topicstorm.posts import Posts
from topicstorm.results import Summary, Window
from topicstorm.store.base import Results


class Editor:
    """Applies one set of edits to one revision of the results, and keeps what it has looked up for that."""

    def __init__(self, stored: Results, edits: Edits, revision: str, muting: Muting) -> None:
        self.edits, self.revision, self.muting = edits, revision, muting
        self._stored = stored
        self._lock = threading.Lock()
        self._corrections: dict[int, list[Correction]] = {}
        self._volumes: list[tuple[int, Volumes]] = []  # By the start of each mined window, oldest first.

    def summary(self, summary: Summary) -> Summary:
        corrections = [one for start in self.edits.corrections for one in self._corrections_in(start)]
        return replace(
            summary,
            revision=f"{summary.revision}.{xxh3_64_hexdigest(json.encode(self.edits))}",
            classes=corrected_figures(summary.classes, corrections),
        )

    def windows(self, windows: list[Window]) -> list[Window]:
        windows = [self._regrouped(self._corrected(window)) for window in windows]
        return [renamed(window, self.edits.names) for window in self.muting.apply(windows)]

    def posts(self, start: int, posts: Posts) -> Posts:
        steered = steered_posts(posts, self.edits)
        if not posts["topic"].is_in(list(self.edits.stories)).any():
            return steered
        window = self._stored.window(start)
        themes = regrouped(window, self.edits, []).topic_themes if window else {}
        topic = pl.col("topic")
        return steered.with_columns(
            theme=topic.replace_strict(themes, default=None, return_dtype=pl.String),
            fit=pl.when(topic.is_not_null()).then("fit"),
        )

    def _corrected(self, window: Window) -> Window:
        if window.start not in self.edits.corrections:
            return window
        return corrected_window(window, self._corrections_in(window.start))

    def _corrections_in(self, start: int) -> list[Correction]:
        if start not in self._corrections:
            classes = self.edits.corrections[start]
            posts = self._stored.posts(start).filter(pl.col("id").is_in(list(classes)))
            rows = posts.select("id", "topic", "class").rows()
            self._corrections[start] = [Correction(topic, was, classes[id]) for id, topic, was in rows]
        return self._corrections[start]

    def _regrouped(self, window: Window) -> Window:
        if not self.edits.stories or window.thin:
            return window
        is_joined = bool(window.trends and joined_volumes(window, self.edits))
        return regrouped(window, self.edits, self._volumes_before(window.start) if is_joined else [])

    def note_volumes(self, windows: list[Window]) -> None:
        """`windows` leave no gap after those that were noted before."""
        with self._lock:
            known = self._volumes
            later = [one for one in windows if not one.thin and not (known and one.start <= known[-1][0])]
            known += [(one.start, joined_volumes(one, self.edits)) for one in later]

    def _volumes_before(self, start: int) -> list[Volumes]:
        known = self._volumes
        if not known or known[-1][0] < start:
            self.note_volumes(self._stored.windows(known[-1][0] if known else None))
        end = bisect_left(known, start, key=lambda entry: entry[0])
        return [volumes for _, volumes in known[max(end - SPAN, 0) : end]]
