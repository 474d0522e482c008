"""The engine at work in one process: it holds the open windows, and writes what the engine gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from datetime import UTC, datetime
from itertools import islice

import numpy as np
import polars as pl
from msgspec import Struct

from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.engine.admission import SeenPosts
from topicstorm.engine.closing import not_yet_told, windows_due, without_answers
from topicstorm.engine.edits import EDIT, as_marks, edits_in
from topicstorm.engine.engine import ClosedWindow, Engine
from topicstorm.engine.late import KeptModel, answer_late, models_to_drop
from topicstorm.engine.steering import Action
from topicstorm.local.pace import Pace
from topicstorm.local.waiting import WaitingPosts
from topicstorm.posts import FIRST_VERSION, Posts
from topicstorm.results import OpenWindow, Receipt, Summary, Window
from topicstorm.settings import Task
from topicstorm.spans import window_starts
from topicstorm.store.base import Writer, deleted_ids, without_examples, without_texts
from topicstorm.store.checkpoint import Checkpoint

HELD_POSTS = 100_000  # In memory. More go to the checkpoint.
REMEMBERED_DELETIONS = 1_000_000
EDITING_SECONDS = 3600  # How long X lets a post be edited.


class _Records(Struct):
    model_sizes: dict[int, int] = {}  # Of the kept models, by window.
    told: dict[int, list[str]] = {}  # What was announced from provisional reports, by window.


class Pipeline:
    def __init__(
        self,
        task: Task,
        checkpoint: Checkpoint,
        writers: Sequence[Writer],
        announce: Callable[[Window], None],
    ) -> None:
        self._checkpoint, self._writers, self._announce = checkpoint, writers, announce
        self.engine = Engine(task, dict(checkpoint.under("engine")))
        stored = checkpoint.get("pipeline")
        self._records = unpack_state(stored, _Records) if stored else _Records()
        self._waiting = WaitingPosts(checkpoint)
        self._seen, self._recalled = SeenPosts(), set[int]()
        self._previews: dict[int, ClosedWindow] = {}
        self._actions: list[Action] = []
        self._deleted = dict.fromkeys(writers[-1].results.deleted() if writers[-1].resumed else ())
        self._unswept = set(self._deleted)
        self._must_rewrite = True  # The unsettled part of the results needs more than adding to.
        self._previewing, self._answering, self._sweeping = Pace(1, 10), Pace(2, 20), Pace(0, 50)

    def add(self, selected: Posts, *, skipped: int) -> Receipt:
        """Classify posts and put them in their windows."""
        for start in self._windows_to_recall(selected) - self._recalled:
            self._recalled.add(start)
            for keys in self._waiting.keys(start):
                self._seen.add(keys)
        admission = self.engine.admit(selected, self._seen, skipped=skipped)
        for start in self._waiting.add(admission.posts) if len(admission.posts) else ():
            if self._previews.pop(start, None):
                self._must_rewrite = True
        if self._waiting.held_posts > HELD_POSTS:
            self._waiting.store(self._deleted.keys())
            self._must_rewrite = True
        return admission.split(self.engine.closed_until)[2]

    def _windows_to_recall(self, selected: Posts) -> set[int]:
        """Those that may have had these posts before. X's edits have times of their own."""
        starts = set(selected["window"].unique())
        if FIRST_VERSION in selected:
            minutes = np.unique(selected["time"].to_numpy() // 60_000)
            step = min(self.engine.task.window_seconds, 60)
            earlier = np.add.outer(minutes * 60, np.arange(-EDITING_SECONDS, 60, step)).ravel()
            starts.update(window_starts(self.engine.task, np.unique(earlier) * 1000).tolist())
        return starts

    def delete(self, ids: Sequence[str]) -> None:
        self._deleted.update(dict.fromkeys(ids))
        self._unswept.update(ids)
        for writer in self._writers:
            writer.delete(ids)

    def open_windows(self) -> list[int]:
        until = self.engine.closed_until
        return sorted(start for start in self._waiting.counts if until is None or start >= until)

    def describe_open_windows(self) -> list[OpenWindow]:
        return [
            OpenWindow(datetime.fromtimestamp(start, UTC), self._waiting.counts[start])
            for start in self.open_windows()
            if start not in self._previews
        ]

    def close_due(self, time: int | None, paused_at: int | None) -> list[Window]:
        """Close what is due at this stream time. Commit next if any closed."""
        provisional = max(self._previews, default=None)
        due = windows_due(self.engine.task, self.open_windows(), time, provisional, paused_at)
        closed = self.close(due.final)
        if (
            due.provisional is not None
            and due.provisional not in self._previews
            and self._previewing.is_due()
        ):
            with self._previewing.working():
                closed += self.preview()
        return closed

    def mine_ahead(self, starts: list[int], miner: Executor) -> None:
        """These windows will get no more posts, so they can be mined while other work goes on."""
        if starts:
            self._apply_edits()
        for start in starts:
            self.engine.mine_ahead(start, self._waiting.sample(start), miner)

    def close(self, starts: list[int]) -> list[Window]:
        """For good."""
        windows = []
        if starts:
            self._apply_edits()
            self._answer_late_posts()
            self._seen, self._recalled = SeenPosts(), set()
            self._previews, self._must_rewrite = {}, True
        for start in starts:
            closed = self.engine.close(start, self._waiting.sample(start), self._waiting.parts(start))
            windows.append(self._tell(closed.window))
            for writer in self._writers:
                writer.add_window(
                    windows[-1], self._without_texts(closed.answered(self._waiting.parts(start)))
                )
            self._waiting.remove(start)
            del self._records.told[start]
            if closed.model:
                self._keep(start, closed.model)
        return windows

    def preview(self) -> list[Window]:
        """Close every open window provisionally. The next commit writes them."""
        self._apply_edits()
        windows = [(w, self._waiting.sample(w), self._waiting.parts(w)) for w in self.open_windows()]
        self._previews = {closed.window.start: closed for closed in self.engine.preview([*windows])}
        self._must_rewrite = True
        return [self._tell(closed.window) for closed in self._previews.values()]

    def follow_steering(self) -> None:
        results = self._writers[0].results
        self._actions = results.steering()
        self.engine.steer(self._actions, results.posts)

    def has_chores(self) -> bool:
        """Whether a commit would erase deleted posts, or answer late ones."""
        return self._must_sweep() or self._must_answer()

    def commit(self, summary: Summary, *, last: bool = False) -> None:
        """Write the results as they stand, with all that a later run needs to carry on from here."""
        if last or self._must_answer():
            with self._answering.working():
                self._answer_late_posts()
        if last or self._must_sweep():
            with self._sweeping.working():
                self._sweep()
        self._write_unsettled()
        self._waiting.store(self._deleted.keys())
        self._checkpoint["pipeline"] = pack_state(self._records)
        for name, part in self.engine.snapshot().items():
            self._checkpoint[f"engine/{name}"] = part
        for writer in self._writers:
            writer.commit(summary)

    def _must_sweep(self) -> bool:
        return bool(self._unswept) and self._sweeping.is_due()

    def _must_answer(self) -> bool:
        return len(self._waiting.counts) > len(self.open_windows()) and self._answering.is_due()

    def _apply_edits(self) -> None:
        """Before mining, which would otherwise find the old words until the next sweep."""
        if edits := edits_in(self._unswept):
            self._waiting.erase(set(as_marks(edits.values())))

    def _answer_late_posts(self) -> None:
        for start in sorted(self._waiting.counts.keys() - self.open_windows()):
            stored = self._checkpoint.get(f"model/{start}")
            kept = unpack_state(stored, KeptModel) if stored else None
            for posts in self._without_texts(answer_late(kept, part) for part in self._waiting.parts(start)):
                for writer in self._writers:
                    writer.add_late(start, posts)
            self._waiting.remove(start)
            self._must_rewrite = True

    def _keep(self, start: int, model: KeptModel) -> None:
        sizes, packed = self._records.model_sizes, pack_state(model)
        self._checkpoint[f"model/{start}"], sizes[start] = packed, len(packed)
        for old in models_to_drop(sizes):
            del self._checkpoint[f"model/{old}"], sizes[old]

    def _tell(self, window: Window) -> Window:
        told = self._records.told
        news, told[window.start] = not_yet_told(window, told.get(window.start, []), self._actions)
        self._announce(news)
        return self._without_examples(window)

    def _without_examples(self, window: Window) -> Window:
        """An example names no author, so a deleted account's are found among the window's posts."""
        deleted = self._deleted.keys()
        if not deleted:
            return window
        window = without_examples(window, deleted)
        return without_examples(window, deleted_ids(self._waiting.parts(window.start), deleted))

    def _sweep(self) -> None:
        if self._unswept:
            self._waiting.erase(self._unswept)
            for writer in self._writers:
                writer.sweep()
            for mark in self._unswept:
                if mark.startswith(EDIT):  # Every post that it changes now has its new text.
                    self._deleted.pop(mark, None)
            self._unswept = set()
            for post in list(islice(self._deleted, max(len(self._deleted) - REMEMBERED_DELETIONS, 0))):
                del self._deleted[post]

    def _write_unsettled(self) -> None:
        waiting = self._waiting
        for writer in self._writers:
            parts: Iterable[Posts] = waiting.held()
            if self._must_rewrite:
                writer.withdraw()
                for start, closed in self._previews.items():
                    posts = self._without_texts(closed.answered(waiting.parts(start)))
                    writer.add_provisional(self._without_examples(closed.window), posts)
                starts = sorted(waiting.counts.keys() - self._previews.keys())
                parts = (part for start in starts for part in waiting.parts(start))
            writer.add_waiting(self._without_texts(map(without_answers, parts)), first=self._must_rewrite)
        self._must_rewrite = False

    def _without_texts(self, parts: Iterable[Posts]) -> Iterator[Posts]:
        for posts in parts:
            if posts["text"].has_nulls():
                posts = posts.with_columns(pl.when(pl.col("text").is_not_null()).then("author"))
            yield without_texts(posts, self._deleted.keys())
