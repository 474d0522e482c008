"""The one place where a batch counts: classify it, and commit it with its partition's next offset."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np

from topicstorm.engine.admission import admit, by_window, keys_of, teach_correction
from topicstorm.engine.steering import Action, corrections_due
from topicstorm.posts import unpack_posts
from topicstorm.results import Receipt
from topicstorm.stream.batches import CleanBatch, Stretch
from topicstorm.stream.learning import Learning
from topicstorm.stream.ledger import Commands, Ledger, Overtaken, Position, View, now_ms
from topicstorm.stream.ledger.intake import Intake
from topicstorm.stream.ledger.lessons import Lessons
from topicstorm.stream.ledger.measures import cpu_lap


class Committer:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._intake, self._lessons = ledger, Intake(ledger), Lessons(ledger)
        self._learning: Learning | None = None

    def commit(self, batch: CleanBatch) -> bool:
        """False if it is not the batch that is due, in which case the reader must rewind."""
        while self._position(view := self._ledger.view(), batch.stretch):
            with suppress(Overtaken), self._learn(view) as learning:
                self._commit(view, learning, batch)
                return True
        return False

    def publish(self) -> None:
        """Teach the analyst's corrections, and store the class figures if anything was learned since."""
        while True:
            with suppress(Overtaken):
                return self._publish(self._ledger.view())

    def _publish(self, view: View) -> None:
        with self._learn(view) as learning:
            for position, action in corrections_due(view.actions, self._lessons.taught()):
                self._teach(view, learning, position, action)
            self._lessons.publish(view, learning.entry, learning.classifier.figures)

    @contextmanager
    def _learn(self, view: View) -> Iterator[Learning]:
        learning, self._learning = self._learning or Learning(self._ledger, view), None
        learning.follow(view)
        learning.catch_up()
        yield learning
        self._learning = learning

    def _position(self, view: View, stretch: Stretch) -> Position | None:
        """The partition's stored position, if the stretch starts there."""
        if view.record.token != stretch.token or view.record.state != "running":
            return None
        position = self._ledger.position(stretch.partition)
        return position if position.offset_in(stretch.topic_id) == stretch.start else None

    def _commit(self, view: View, learning: Learning, batch: CleanBatch) -> None:
        ledger, intake, stretch = self._ledger, self._intake, batch.stretch
        admission = admit(
            unpack_posts(batch.posts),
            learning.seen,
            learning.classifier,
            skipped=batch.skipped,
            rejected=len(batch.rejections),
        )
        post_keys = keys_of(admission.posts)

        @cache
        def place(closed_until: int | None) -> tuple[Commands, list[int], Receipt]:
            timely, late, receipt = admission.split(closed_until)
            parts = dict(by_window(timely))
            return intake.into_inboxes(view.task, parts) + intake.into_late_queue(late), list(parts), receipt

        # Before the transaction, which other processes can overtake while it lasts.
        place(ledger.closed_until())
        own_cpu = max(cpu_lap() - learning.sharing_cpu, 0)

        def prepare() -> Commands:
            position = self._position(ledger.view(), stretch)
            if position is None or np.isin(learning.catch_up(), post_keys).any():
                raise Overtaken  # Another process has just committed this batch, or one of its posts.
            (placed, joined, receipt), now = place(ledger.closed_until()), now_ms()
            clock = position.clock.advanced(batch.clock_times, now)
            advanced = Position(stretch.end, clock, position.past_end + batch.past_end, stretch.topic_id)
            return [
                *placed,
                *intake.reopening(joined),
                *intake.hiding(batch.deletions, joined),
                *learning.append(admission.lesson, post_keys),
                *intake.accounting(stretch.partition, advanced, receipt, batch.rejections),
                *intake.measuring(
                    (now - np.frombuffer(batch.stamps, np.int64)) / 1000,
                    batch.cpu | {"classify": own_cpu, "share": learning.sharing_cpu},
                ),
            ]

        intake.commit(view, prepare)
        learning.applied(post_keys)
        learning.sharing_cpu = 0

    def _teach(self, view: View, learning: Learning, position: int, action: Action) -> None:
        stored = self._ledger.results.posts(action.window)
        lesson = teach_correction(view.task, learning.classifier, action, stored)

        def log() -> Commands:
            learning.catch_up()
            return learning.append(lesson)

        self._lessons.commit_correction(view, position, action.undone, log)
        learning.applied()
