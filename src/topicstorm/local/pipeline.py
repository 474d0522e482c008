"""The stages of one task, chained in one process."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from topicstorm.engine.admission import (
    SeenPosts,
    by_window,
    select_posts,
)
from topicstorm.engine.closing import without_answers
from topicstorm.engine.engine import ClosedWindow, Engine
from topicstorm.posts import WAITING, Posts
from topicstorm.results import OpenWindow, Receipt, Window
from topicstorm.settings import Task
from topicstorm.store.base import Results, Writer
from topicstorm.store.spill import Spill
from topicstorm.windows.sample import RunningSample


class Pipeline:
    def __init__(
        self,
        task: Task,
        receipt: Receipt,
        writers: Sequence[Writer],
        announce: Callable[[Window], None] = lambda _: None,
    ) -> None:
        self._announce = announce
        self._receipt = receipt
        self._writers = writers
        self.engine = Engine(task)
        self._seen = SeenPosts()
        self._open: dict[int, tuple[RunningSample, Spill]] = {}

    def add(self, posts: Posts, *, in_order: bool = False) -> None:
        """Classify posts and put them in their windows. `in_order` promises that none will come late."""
        selected = select_posts(self.engine.task, posts)
        admission = self.engine.admit(selected, self._seen, skipped=len(posts) - len(selected))
        timely, late, receipt = admission.split(self.engine.closed_until)
        self._receipt.add(receipt)
        if in_order and len(timely):
            self._seen = SeenPosts() if timely["window"][-1] not in self._open else self._seen
            self._seen.add(timely["key"].to_numpy())
        for start, part in by_window(late):
            for writer in self._writers:
                writer.add_late(start, without_answers(part))
        for start, part in by_window(timely):
            if in_order and start not in self._open:
                self.close(self.open_windows())
            sample, spill = self._open.setdefault(start, (RunningSample(), Spill()))
            sample.add(part.select(WAITING))
            spill.add(part.select(WAITING).drop("words"))

    def open_windows(self) -> list[int]:
        return sorted(self._open)

    def describe_open_windows(self) -> list[OpenWindow]:
        return [
            OpenWindow(datetime.fromtimestamp(start, UTC), self._open[start][1].count)
            for start in self.open_windows()
        ]

    def close(self, starts: list[int]) -> None:
        for start in starts:
            running, spill = self._open[start]
            self._store(self.engine.close(start, running.draw(), spill))

    def finish(self) -> None:
        windows = [(start, running.draw(), spill) for start, (running, spill) in sorted(self._open.items())]
        for closed in self.engine.preview([*windows]):
            self._store(closed)

    def _store(self, closed: ClosedWindow) -> None:
        _, spill = self._open.pop(closed.window.start)
        for writer in self._writers:
            writer.add_window(closed.window, closed.answered(spill))
        spill.close()
        self._announce(closed.window)

    def follow_steering(self, results: Results) -> None:
        self.engine.steer(results.steering(), results.posts)
