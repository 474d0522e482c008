"""One task's stages, chained for a runner that holds them all in one process."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future
from contextvars import copy_context
from dataclasses import dataclass

import polars as pl
from msgspec import Struct, field

from topicstorm.classify.classifier import Classifier, ClassifierState, Lesson
from topicstorm.classify.seeds import mark_seeds
from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.engine.admission import Admission, SeenPosts, admit, clean_posts, keys_of, teach_correction
from topicstorm.engine.closing import with_answers
from topicstorm.engine.late import KeptModel
from topicstorm.engine.steering import Action, corrections_due, steered
from topicstorm.mining.window import Mined, MiningState, mine_window
from topicstorm.posts import Posts
from topicstorm.results import Window
from topicstorm.settings import Task
from topicstorm.spans import window_end
from topicstorm.windows.report import ReportState, report_window, tally

MAX_LESSONS = 100  # A snapshot holds the classifier's state and up to this many lessons after it.


class _Past(Struct, frozen=True):
    """What the windows that are closed for good have left."""

    closed_until: int | None = None
    mining: MiningState = field(default_factory=MiningState)
    reporting: ReportState = field(default_factory=ReportState)


class _Head(Struct):
    task: Task  # With its steering.
    taught: set[int]  # The positions of the corrections that the classifier holds.
    lessons: int


@dataclass(frozen=True)
class ClosedWindow:
    window: Window
    model: KeptModel | None
    tallied: Posts

    def answered(self, parts: Iterable[Posts]) -> Iterator[Posts]:
        """The posts that it was closed with, in the same order, as they are stored."""
        ids, offset = self.model.ids if self.model else [], 0
        for part in parts:
            yield with_answers(part, ids, self.window.topic_themes, self.tallied.slice(offset, len(part)))
            offset += len(part)


class Engine:
    def __init__(self, task: Task, snapshot: Mapping[str, bytes] | None = None) -> None:
        """`snapshot` has the latest of each part that `snapshot()` gave."""
        self._unsteered = task
        head = unpack_state(snapshot["head"], _Head) if snapshot else _Head(task, set(), 0)
        self.task, self._taught = head.task, head.taught
        self._past = unpack_state(snapshot["past"], _Past) if snapshot else _Past()
        self.classifier = Classifier(
            self.task, unpack_state(snapshot["classifier"], ClassifierState) if snapshot else None
        )
        if snapshot:
            for number in range(head.lessons):
                self.classifier.absorb(unpack_state(snapshot[f"lesson {number}"], Lesson))
        self._saved_past = self._past if snapshot else None
        self._saved_lessons = head.lessons
        # None once the classifier must be saved whole.
        self._new_lessons: list[Lesson] | None = [] if snapshot else None
        self._ahead: dict[int, Future[Mined]] = {}

    @property
    def closed_until(self) -> int | None:
        """The end of the latest window that is closed for good. A post from before it is late."""
        return self._past.closed_until

    def admit(self, selected: Posts, seen: SeenPosts, *, skipped: int) -> Admission:
        offered = (
            mark_seeds(clean_posts(self.task, selected), self.task.ontology) if len(selected) else selected
        )
        admission = admit(offered, seen, self.classifier, skipped=skipped, rejected=0)
        seen.add(keys_of(admission.posts))
        if admission.lesson and self._new_lessons is not None:
            self._new_lessons.append(admission.lesson)
            if self._saved_lessons + len(self._new_lessons) > MAX_LESSONS:
                self._new_lessons = None
        return admission

    def mine_ahead(self, start: int, sample: Posts, miner: Executor) -> None:
        """Start on the earliest open window that is not yet mined. It must get no more posts."""
        task, state, earlier = self.task, self._past.mining, next(reversed(self._ahead.values()), None)
        self._ahead[start] = miner.submit(
            copy_context().run, lambda: mine_window(task, earlier.result()[0] if earlier else state, sample)
        )

    def close(self, start: int, sample: Posts, parts: Iterable[Posts]) -> ClosedWindow:
        """Close the earliest open window for good."""
        self._past, closed = self._close(self._past, start, sample, parts, provisional=False)
        return closed

    def preview(self, windows: list[tuple[int, Posts, Iterable[Posts]]]) -> list[ClosedWindow]:
        """All the open windows as they would be if no more posts came. This changes nothing."""
        past, previews = self._past, []
        for start, sample, parts in windows:
            past, closed = self._close(past, start, sample, parts, provisional=start == windows[-1][0])
            previews.append(closed)
        return previews

    def steer(self, actions: list[Action], stored_posts: Callable[[int | None], Posts]) -> None:
        if (task := steered(self._unsteered, actions)) != self.task:
            self.task, self.classifier = task, Classifier(task, self.classifier.state())
            self._new_lessons = None
        for position, action in corrections_due(actions, self._taught):
            teach_correction(self.task, self.classifier, action, stored_posts(action.window))
            self._taught ^= {position}
            self._new_lessons = None

    def snapshot(self) -> dict[str, bytes]:
        """The parts of its state that have changed since the last call, by name."""
        parts: dict[str, object] = {}
        if self._past is not self._saved_past:
            parts["past"] = self._saved_past = self._past
        if self._new_lessons is None:
            parts["classifier"], self._saved_lessons = self.classifier.state(), 0
        for lesson in self._new_lessons or []:
            parts[f"lesson {self._saved_lessons}"] = lesson
            self._saved_lessons += 1
        self._new_lessons = []
        parts["head"] = _Head(self.task, self._taught, self._saved_lessons)
        return {name: pack_state(part) for name, part in parts.items()}

    def _close(
        self, past: _Past, start: int, sample: Posts, parts: Iterable[Posts], *, provisional: bool
    ) -> tuple[_Past, ClosedWindow]:
        ahead = self._ahead.pop(start, None)
        mining, model = ahead.result() if ahead else mine_window(self.task, past.mining, sample)
        tallied = pl.concat(tally(model, part) for part in parts)
        reporting, window, ids = report_window(
            self.task, past.reporting, start, model, sample, tallied, provisional=provisional
        )
        kept = None if model is None else KeptModel(model, ids, window.topic_themes)
        return _Past(window_end(self.task, start), mining, reporting), ClosedWindow(window, kept, tallied)
