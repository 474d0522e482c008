"""The stages of one task, chained in one process."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import polars as pl

from topicstorm.classify.classifier import Classifier
from topicstorm.classify.seeds import mark_seeds
from topicstorm.engine.stages import clean_posts, teach_correction
from topicstorm.engine.steering import corrections_due, steered
from topicstorm.mining.window import FOR_MINING, MiningState, mine_window
from topicstorm.posts import Posts
from topicstorm.results import OpenWindow, Receipt, Window
from topicstorm.settings import Task
from topicstorm.store.base import WITHOUT_TOPIC, Results, Writer, topic_ids, without_topic
from topicstorm.store.spill import Spill
from topicstorm.windows.admission import SeenPosts, by_window, select_posts, split_late
from topicstorm.windows.report import ReportState, report_window, tally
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
        self._unsteered = self.task = task
        self._receipt = receipt
        self._writers = writers
        self.classifier = Classifier(task)
        self._taught: set[int] = set()
        self._seen = SeenPosts()
        self._open: dict[int, tuple[RunningSample, Spill]] = {}
        self._closed_until: int | None = None
        self._mining, self._reporting = MiningState(), ReportState()

    def add(self, posts: Posts, *, in_order: bool = False) -> None:
        """Classify posts and put them in their windows. `in_order` promises that none will come late."""
        selected = select_posts(self.task, posts)
        fresh = self._seen.drop_duplicates(selected)
        self._receipt.skipped += len(posts) - len(selected)
        self._receipt.duplicate += len(selected) - len(fresh)
        self._receipt.used += len(fresh)
        if fresh.is_empty():
            return
        classified, _ = self.classifier.classify(
            mark_seeds(clean_posts(self.task, fresh), self.task.ontology)
        )
        timely, late = split_late(self.task, classified, self._closed_until)
        if len(late):
            self._receipt.late += len(late)
            for writer in self._writers:
                writer.add_unmined(without_topic(late))
        for start, part in by_window(timely.select(*WITHOUT_TOPIC, *FOR_MINING, "key")):
            if in_order and start not in self._open:
                self._seen = SeenPosts()
                self.close(self.open_windows(), followed=True)
            sample, spill = self._open.setdefault(start, (RunningSample(), Spill()))
            sample.add(part)
            spill.add(part.drop("words"))
            self._seen.add(part["key"].to_numpy())
        self._seen.add(late["key"].to_numpy())

    def open_windows(self) -> list[int]:
        return sorted(self._open)

    def describe_open_windows(self) -> list[OpenWindow]:
        return [
            OpenWindow(datetime.fromtimestamp(start, UTC), self._open[start][1].count)
            for start in self.open_windows()
        ]

    def close(self, starts: list[int], *, followed: bool = False) -> None:
        """Mine and store these windows. `followed` says that a later one is about to open."""
        for start in starts:
            running, spill = self._open.pop(start)
            self._closed_until = start + self.task.window_seconds
            sample = running.draw()
            self._mining, model = mine_window(self.task, self._mining, sample)
            parts = [tally(model, part) for part in spill]
            is_last = not (followed or self._open)
            self._reporting, window, ids = report_window(
                self.task, self._reporting, start, model, sample, pl.concat(parts), is_last=is_last
            )
            for writer in self._writers:
                posts = (
                    part.hstack([topic_ids(ids, tallied["assignment"])])
                    for part, tallied in zip(spill, parts, strict=True)
                )
                writer.add_window(window, posts)
            spill.close()
            self._announce(window)

    def follow_steering(self, results: Results) -> None:
        actions = results.steering()
        if (task := steered(self._unsteered, actions)) != self.task:
            self.task, self.classifier = task, Classifier(task, self.classifier.state())
        for position, action in corrections_due(actions, self._taught):
            teach_correction(self.task, self.classifier, action, results.posts(action.window))
            self._taught ^= {position}
