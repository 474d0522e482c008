"""Results as an analyst has steered them: what the console, the tables, the report and the brief read."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Set

import polars as pl
from msgspec import json
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from topicstorm.editing.classes import Correction, corrected_figures, corrected_window
from topicstorm.editing.stories import Volumes, joined_volumes, regrouped
from topicstorm.editing.words import Muting, renamed
from topicstorm.engine.steering import Action, Edits, edits_of
from topicstorm.insights.trends import SPAN
from topicstorm.posts import STORED, Posts
from topicstorm.results import Rejection, Summary, TaskError, Window
from topicstorm.store.base import Results

_NO_EDITS = Edits()


def as_steered(results: Results) -> "SteeredResults":
    return results if isinstance(results, SteeredResults) else SteeredResults(results)


class SteeredResults(Results):
    """`stored` is never rewritten, so any action can be undone.

    Posts have one more column, `corrected`, and `class` stays the prediction. The summary's revision changes
    with what is shown.
    """

    def __init__(self, stored: Results) -> None:
        self.stored = stored
        self._editor: _Editor | None = None

    def _current(self, summary: Summary | None = None) -> "_Editor | None":
        if (edits := edits_of(self.stored.steering())) == _NO_EDITS:
            return None
        summary, editor = summary or self.stored.summary(), self._editor
        if editor is None or (editor.edits, editor.revision) != (edits, summary.revision):
            task = summary.task.replace(muted=edits.muted)
            muting = editor.muting if editor and editor.muting.task == task else Muting(task)
            editor = self._editor = _Editor(self.stored, edits, summary.revision, muting)
        return editor

    def summary(self) -> Summary:
        summary = self.stored.summary()
        return editor.summary(summary) if (editor := self._current(summary)) else summary

    def snapshot(self) -> "SteeredResults":
        snapshot = self.stored.snapshot()
        return self if snapshot is self.stored else SteeredResults(snapshot)

    def posts(self, window: int | None = None) -> Posts:
        if window is None:
            closed = [self.posts(closed.start) for closed in self.stored.windows()]
            return pl.concat([_uncorrected(STORED.to_frame()), *closed, *self.unmined_posts()])
        return super().posts(window)

    def span(self) -> tuple[int, int] | None:
        return self.stored.span()

    def rejections(self) -> Iterator[Rejection]:
        return self.stored.rejections()

    def errors(self) -> list[TaskError]:
        return self.stored.errors()

    def deleted(self) -> Set[str]:
        return self.stored.deleted()

    def steering(self) -> list[Action]:
        return self.stored.steering()

    def _windows(self, after: int | None) -> list[Window]:
        editor, windows = self._current(), self.stored._windows(after)
        if editor is None:
            return windows
        if after is None:
            editor.note_volumes(windows)  # Or a joined story's trend would read them all again.
        return editor.windows(windows)

    def _window(self, start: int) -> Window | None:
        window = self.stored._window(start)
        return editor.windows([window])[0] if window and (editor := self._current()) else window

    def _posts(self, window: int) -> Posts:
        posts = _uncorrected(self.stored._posts(window))
        return editor.posts(window, posts) if (editor := self._current()) else posts

    def _unmined_posts(self) -> Iterator[Posts]:
        return map(_uncorrected, self.stored._unmined_posts())

    def _edit_steering(self, edit: Callable[[list[Action]], None]) -> None:
        self.stored._edit_steering(edit)


def _uncorrected(posts: Posts) -> Posts:
    return posts.with_columns(corrected=pl.lit(None, pl.String))


class _Editor:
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
        if classes := self.edits.corrections.get(start):
            posts = posts.with_columns(
                corrected=pl.col("id").replace_strict(classes, default=None, return_dtype=pl.String)
            )
        if not posts["topic"].is_in(list(self.edits.stories)).any():
            return posts
        window = self._stored.window(start)
        themes = regrouped(window, self.edits, []).topic_themes if window else {}
        topic = pl.col("topic")
        return posts.with_columns(topic.replace(self.edits.stories)).with_columns(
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
        is_joined = bool(joined_volumes(window, self.edits))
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
