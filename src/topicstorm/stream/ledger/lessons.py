"""The log through which the classify processes share one classifier and one set of seen posts."""

from collections.abc import Callable, Iterator

from msgspec import json

from topicstorm.results import ClassFigures
from topicstorm.store.retention import Commands
from topicstorm.stream.ledger.task import Ledger, Overtaken, View


class Lessons:
    """Entries are numbered from 1. Each holds a packed lesson and the keys of its posts."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._client, self._keys = ledger, ledger.client, ledger.keys

    def snapshot(self) -> tuple[int, bytes | None, list[bytes]]:
        """The last entry that it covers, the classifier's state, and the blocks of seen keys."""
        pipe = self._client.pipeline().hmget(self._keys.snapshot, "entry", "state")
        (entry, state), seen = pipe.lrange(self._keys.seen, 0, -1).execute()
        return int(entry or 0), state, seen

    def after(self, entry: int) -> Iterator[tuple[bytes, bytes]]:
        for due, (found, fields) in enumerate(
            self._client.xrange(self._keys.log, f"{entry + 1}-0"), entry + 1
        ):
            if found != b"%d-0" % due:
                raise Overtaken  # The log has moved on too far. The snapshot has what it dropped.
            yield fields[b"lesson"], fields[b"keys"]

    def addition(self, entry: int, lesson: bytes, post_keys: bytes) -> Commands:
        return [("XADD", self._keys.log, f"{entry}-0", "lesson", lesson, "keys", post_keys)]

    def new_snapshot(self, entry: int, state: bytes, kept_entries: int) -> Commands:
        return [
            ("HSET", self._keys.snapshot, "entry", entry, "state", state),
            ("XTRIM", self._keys.log, "MAXLEN", kept_entries),
        ]

    def more_seen(self, post_keys: bytes, block_bytes: int, blocks: int) -> Commands:
        """Add to the list of seen keys, in blocks of one size so that trimming the list bounds it."""
        key = self._keys.seen
        if not (packed := (self._client.lindex(key, -1) or b"") + post_keys):
            return []
        parts = [packed[start : start + block_bytes] for start in range(0, len(packed), block_bytes)]
        return [("RPOP", key), ("RPUSH", key, *parts), ("LTRIM", key, -blocks - 1, -1)]

    def taught(self) -> set[int]:
        """The positions of the analyst's corrections that the classifier holds."""
        return set(map(int, self._client.smembers(self._keys.taught)))

    def commit_correction(self, view: View, position: int, undone: bool, log: Callable[[], Commands]) -> None:
        def prepare() -> Commands:
            if (position in self.taught()) != undone:
                raise Overtaken
            return [("SREM" if undone else "SADD", self._keys.taught, position), *log()]

        self._ledger.commit(view, prepare, self._keys.log)

    def publish(self, view: View, entry: int, figures: Callable[[], ClassFigures]) -> None:
        """Store the class figures as of `entry`, unless they are stored already."""
        keys, version = self._keys, f"{entry}.{view.record.steered}".encode()
        if self._client.hget(keys.status, "figures") != version:
            commands: Commands = [
                ("SET", keys.classes, json.encode(figures())),
                ("HSET", keys.status, "figures", version),
            ]
            self._ledger.commit(view, lambda: commands)

    def last_entry(self) -> int:
        latest = self._client.xrevrange(self._keys.log, count=1)
        return int(latest[0][0].split(b"-")[0]) if latest else 0

    def last_published(self) -> int:
        return int(float(self._client.hget(self._keys.status, "figures") or 0))
