"""Results as an analyst has steered them: what the console, the tables, the report and the brief read."""

from collections.abc import Callable, Iterator, Set
from math import inf
from typing import TYPE_CHECKING

import polars as pl

from topicstorm.engine.steering import Action, Edits, edits_of
from topicstorm.posts import STORED, Posts
from topicstorm.results import Rejection, Summary, TaskError, Window
from topicstorm.store.base import Results

if TYPE_CHECKING:
    from topicstorm.store.editor import Editor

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
        self._editor: Editor | None = None

    def _current(self, summary: Summary | None = None) -> "Editor | None":
        if (edits := edits_of(self.stored.steering())) == _NO_EDITS:
            return None
        # Only now, since they load the cleaner and SciPy.
        from topicstorm.editing.words import Muting
        from topicstorm.store.editor import Editor

        summary, editor = summary or self.stored.summary(), self._editor
        if editor is None or (editor.edits, editor.revision) != (edits, summary.revision):
            task = summary.task.replace(muted=edits.muted)
            muting = editor.muting if editor and editor.muting.task == task else Muting(task)
            editor = self._editor = Editor(self.stored, edits, summary.revision, muting)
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

    def steered(self, windows: list[Window]) -> list[Window]:
        """Stored windows that the caller has kept, as they are shown now."""
        return editor.windows(windows) if (editor := self._current()) else windows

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

    def _windows(self, after: float, before: float) -> list[Window]:
        editor, windows = self._current(), self.stored._windows(after, before)
        if editor is None:
            return windows
        if after == -inf:
            editor.note_volumes(windows)  # Or a joined story's trend would read them all again.
        return editor.windows(windows)

    def _window(self, start: int) -> Window | None:
        window = self.stored._window(start)
        return editor.windows([window])[0] if window and (editor := self._current()) else window

    def _posts(self, window: int) -> Posts:
        posts = self.stored._posts(window)
        return editor.posts(window, posts) if (editor := self._current()) else _uncorrected(posts)

    def _unmined_posts(self) -> Iterator[Posts]:
        return map(_uncorrected, self.stored._unmined_posts())

    def _edit_steering(self, edit: Callable[[list[Action]], None]) -> None:
        self.stored._edit_steering(edit)


def _uncorrected(posts: Posts) -> Posts:
    return posts.with_columns(corrected=pl.lit(None, pl.String))
