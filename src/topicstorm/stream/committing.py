"""The one place where a batch counts: classify it, and commit it with its partition's next offset."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np
from msgspec import json, structs

from topicstorm.engine.admission import Admission, admit, by_window, teach_correction
from topicstorm.engine.steering import Action, corrections_due
from topicstorm.posts import WAITING, Posts, pack_posts, unpack_posts
from topicstorm.store import retention
from topicstorm.store.redis import add_late_posts, add_rejections
from topicstorm.store.retention import Commands
from topicstorm.stream.batches import CleanBatch, Stretch
from topicstorm.stream.learning import Learning
from topicstorm.stream.ledger import Ledger, Overtaken, Position, View, now_ms
from topicstorm.stream.measures import add_cpu, cpu_lap, observe


class Committer:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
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
        ledger = self._ledger
        with self._learn(view) as learning:
            for position, action in corrections_due(view.actions, self._taught()):
                self._teach(view, learning, position, action)
            version = f"{learning.entry}.{view.record.steered}".encode()
            if ledger.client.hget(ledger.keys.status, "figures") != version:
                figures = json.encode(learning.classifier.figures())
                commands: Commands = [
                    ("SET", ledger.keys.classes, figures),
                    ("HSET", ledger.keys.status, "figures", version),
                ]
                ledger.commit(view, lambda: commands)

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
        return position if position.offset == stretch.start else None

    def _commit(self, view: View, learning: Learning, batch: CleanBatch) -> None:
        ledger, keys, stretch = self._ledger, self._ledger.keys, batch.stretch
        admission = admit(
            unpack_posts(batch.posts),
            learning.seen,
            learning.classifier,
            skipped=batch.skipped,
            rejected=len(batch.rejections),
        )
        posts, post_keys = admission.posts, admission.posts["key"].to_numpy()
        place = cache(lambda closed_until: self._place(view, admission, closed_until))

        place(
            ledger.closed_until()
        )  # Before the transaction, which other processes can overtake while it lasts.
        own_cpu = max(cpu_lap() - learning.sharing_cpu, 0)

        def prepare() -> Commands:
            position = self._position(ledger.view(), stretch)
            if position is None or np.isin(learning.catch_up(), post_keys).any():
                raise Overtaken  # Another process has just committed this batch, or one of its posts.
            placed, now = place(ledger.closed_until()), now_ms()
            advanced = Position(stretch.end, position.clock.advanced(batch.clock_times, now))
            return [
                *placed,
                *learning.append(admission.lesson, post_keys),
                *add_rejections(keys, batch.rejections),
                *self._hide(batch.deletions, posts),
                ("HSET", keys.partitions, stretch.partition, json.encode(advanced)),
                ("HSET", keys.status, "updated", now),
                *observe(keys, "post_latency", (now - np.frombuffer(batch.stamps, np.int64)) / 1000),
                *add_cpu(keys, batch.cpu | {"classify": own_cpu, "share": learning.sharing_cpu}),
            ]

        ledger.commit(view, prepare, keys.log, keys.closed_until)
        learning.applied(post_keys)
        learning.sharing_cpu = 0

    def _place(self, view: View, admission: Admission, closed_until: int | None) -> Commands:
        """Put each post in its window's inbox, or among the late ones."""
        keys = self._ledger.keys
        timely, late, receipt = admission.split(closed_until)
        counts = structs.asdict(receipt)
        commands: Commands = [
            ("HINCRBY", keys.receipt, name, count) for name, count in counts.items() if count
        ]
        if len(late):
            commands += add_late_posts(keys, late)
        if parts := dict(by_window(timely)):
            weights = self._ledger.client.hmget(keys.weights, list(parts))
            for (start, part), weight in zip(parts.items(), weights, strict=True):
                kept = retention.halve(part, retention.halvings(view.task, int(weight or 0)))
                commands += [
                    ("RPUSH", keys.inbox(start), pack_posts(kept.select(WAITING))),
                    ("HINCRBY", keys.open_windows, start, len(part)),
                    ("HINCRBY", keys.weights, start, retention.weigh(part)),
                ]
        return commands

    def _hide(self, deletions: list[str], posts: Posts) -> Commands:
        """A deletion is remembered until a window later than any that may hold its post is reported."""
        if not deletions:
            return []
        latest = max(
            [*self._ledger.pending(), *posts["window"].unique()], default=self._ledger.closed_until()
        )
        scored = (
            item for post in deletions for item in (now_ms() // 1000 if latest is None else latest, post)
        )
        return [("ZADD", self._ledger.keys.deleted, *scored)]

    def _taught(self) -> set[int]:
        return set(map(int, self._ledger.client.smembers(self._ledger.keys.taught)))

    def _teach(self, view: View, learning: Learning, position: int, action: Action) -> None:
        ledger = self._ledger
        lesson = teach_correction(view.task, learning.classifier, action, ledger.results.posts(action.window))

        def prepare() -> Commands:
            if (position in self._taught()) != action.undone:
                raise Overtaken
            learning.catch_up()
            return [
                ("SREM" if action.undone else "SADD", ledger.keys.taught, position),
                *learning.append(lesson),
            ]

        ledger.commit(view, prepare, ledger.keys.log)
        learning.applied()
