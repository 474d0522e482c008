"""The one transaction in which a batch counts."""

from collections.abc import Callable, Collection, Mapping

from msgspec import json
from numpy.typing import ArrayLike

from topicstorm.posts import WAITING, Posts, pack_posts
from topicstorm.results import Receipt, Rejection
from topicstorm.settings import Task
from topicstorm.store import retention
from topicstorm.store.redis import add_rejections
from topicstorm.store.retention import Commands
from topicstorm.stream.ledger.measures import add_cpu, observe
from topicstorm.stream.ledger.task import Ledger, Position, View, now_ms


class Intake:
    """Its other methods give the commands that `commit` runs together."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._keys = ledger, ledger.keys

    def commit(self, view: View, prepare: Callable[[], Commands]) -> None:
        """`prepare` is called again if a batch is committed, or a window closes or is reported, meanwhile."""
        keys = self._keys
        self._ledger.commit(view, prepare, keys.log, keys.closed_until, keys.provisional, keys.mined)

    def into_inboxes(self, task: Task, parts: Mapping[int, Posts]) -> Commands:
        keys, commands = self._keys, Commands()
        weights = self._ledger.client.hmget(keys.weights, list(parts)) if parts else []
        for (start, part), weight in zip(parts.items(), weights, strict=True):
            kept = retention.halve_for_mining(part, retention.open_halvings(task, int(weight or 0)))
            commands += [
                ("RPUSH", keys.inbox(start), pack_posts(kept.select(WAITING))),
                ("HINCRBY", keys.open_windows, start, len(part)),
                ("HINCRBY", keys.weights, start, retention.weigh(part)),
            ]
        return commands

    def into_late_queue(self, posts: Posts) -> Commands:
        if posts.is_empty():
            return []
        return [
            ("RPUSH", self._keys.late_queue, pack_posts(posts.select(WAITING))),
            ("HINCRBY", self._keys.status, "late_queued", retention.weigh(posts)),
        ]

    def reopening(self, joined: Collection[int]) -> Commands:
        """Take back the provisional window's report, where posts join it or a window before it."""
        keys, start = self._keys, self._ledger.provisional()
        if start is None or not joined or min(joined) > start:
            return []
        commands: Commands = [
            ("UNLINK", keys.provisional, keys.model(start), keys.tallies(start), keys.posts(start)),
            ("LREM", keys.mined, 0, start),
            ("HDEL", keys.closed_at, start),
        ]
        if window := self._ledger.results.window(start):
            unkept = int(self._ledger.client.hget(keys.model(start), "unkept") or 0)
            commands += [
                retention.remove_window(keys, start),
                *retention.count_dropped(keys, -unkept),
                ("HINCRBY", keys.open_windows, start, window.posts),
                retention.revise(keys),
            ]
        return commands

    def hiding(self, deletions: list[str], joined: Collection[int]) -> Commands:
        """A deletion is remembered until a window later than any that may hold its post is reported."""
        if not deletions:
            return []
        latest = max([*self._ledger.pending(), *joined], default=self._ledger.closed_until())
        score = now_ms() // 1000 if latest is None else latest
        return [("ZADD", self._keys.deleted, *(item for post in deletions for item in (score, post)))]

    def accounting(
        self, partition: int, position: Position, receipt: Receipt, rejections: list[Rejection]
    ) -> Commands:
        keys, counts = self._keys, {name: getattr(receipt, name) for name in Receipt.__struct_fields__}
        return [
            *add_rejections(keys, rejections),
            *(("HINCRBY", keys.receipt, name, count) for name, count in counts.items() if count),
            ("HSET", keys.partitions, partition, json.encode(position)),
            ("HSET", keys.status, "updated", now_ms()),
        ]

    def measuring(self, latencies: ArrayLike, cpu: Mapping[str, float]) -> Commands:
        return [*observe(self._keys, "post_latency", latencies), *add_cpu(self._keys, cpu)]
