"""Changes to what has been reported: late posts, retention and erasure."""

from collections.abc import Callable, Iterator, Mapping, Set

import polars as pl

from topicstorm.core.codec import unpack_state
from topicstorm.engine.late import KeptModel
from topicstorm.posts import Posts, pack_posts, unpack_posts
from topicstorm.store import retention
from topicstorm.store.base import without_texts
from topicstorm.store.retention import Commands
from topicstorm.stream.ledger.task import Ledger, Overtaken, View

LATE_BATCHES = 64  # Taken from the queue at once.


class Upkeep:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._client, self._keys = ledger, ledger.client, ledger.keys
        self._swept: object = None

    def kept_model(self, start: int) -> KeptModel | None:
        stored = self._client.hget(self._keys.models, start)
        return unpack_state(stored, KeptModel) if stored else None

    def settle_late(self, view: View, answer: Callable[[Posts], Mapping[int, Posts]]) -> bool:
        """Store the first late posts whose windows are all reported. Say whether there were any."""
        ledger, keys = self._ledger, self._keys
        pipe = self._client.pipeline().hget(keys.status, "late_batches").hkeys(keys.weights)
        settled, pending, queued = pipe.lrange(keys.late_queue, 0, LATE_BATCHES - 1).execute()
        batches = []
        for batch in map(unpack_posts, queued):
            if batch["window"].is_in(list(map(int, pending))).any():
                break
            batches.append(batch)
        if not batches:
            return False
        posts, deleted = pl.concat(batches, how="diagonal"), ledger.results.deleted()
        answered = {start: without_texts(part, deleted) for start, part in answer(posts).items()}
        commands: Commands = [
            *ledger.results.late_additions(answered),
            ("LTRIM", keys.late_queue, len(batches), -1),
            ("HINCRBY", keys.status, "late_settled", retention.weigh(posts)),
        ]

        def prepare() -> Commands:
            if self._client.hget(keys.status, "late_batches") != settled:
                raise Overtaken
            return commands

        ledger.commit(view, prepare, keys.kept_bytes)
        return True

    def expire(self, view: View) -> None:
        sizes = self._client.hgetall(self._keys.kept_bytes)
        if commands := retention.expiry(self._client, self._keys, view.task):

            def prepare() -> Commands:
                if self._client.hgetall(self._keys.kept_bytes) != sizes:
                    raise Overtaken  # Or what it drops would be counted twice.
                return commands

            self._ledger.commit(view, prepare, self._keys.kept_bytes)

    def sweep(self, view: View) -> Iterator[None]:
        """Erase the text of deleted posts a key at a time, and forget the deletions that are done with."""
        ledger, client, keys = self._ledger, self._client, self._keys
        pipe = client.pipeline().zrange(keys.windows, -2, -1, withscores=True).hkeys(keys.weights)
        latest, pending, has_late = pipe.exists(keys.late_queue).execute()
        unsettled = min(map(int, pending), default=None)
        final = [int(start) for _, start in latest if unsettled is None or start < unsettled]
        if final and (hold := ledger.hold()):  # An archive must learn of a deletion before it is forgotten.
            final = [min(final[-1], hold.window)]
        done = client.zrangebyscore(keys.deleted, "-inf", f"({final[-1]}") if final and not has_late else []
        deleted = ledger.results.deleted()
        if deleted:
            self._erase_in_provisional(view, deleted)
        if deleted and (done or self._swept != (view.era, deleted, unsettled)):
            for commands in retention.erasures(client, keys, deleted, before=unsettled):
                self._write(view, commands)
                yield
            self._write(view, [("ZREM", keys.deleted, *done)] if done else [])
            self._swept = view.era, deleted, unsettled

    def _erase_in_provisional(self, view: View, deleted: Set[str]) -> None:
        """It stays open for as long as the stream is idle. It can be mined again, so texts become empty."""
        ledger, client, keys = self._ledger, self._client, self._keys
        if (start := ledger.provisional()) is None:
            return

        def emptied(packed: bytes) -> bytes | None:
            posts = unpack_posts(packed)
            left = without_texts(posts, deleted).with_columns(pl.col("text").fill_null(""))
            return None if left["text"].equals(posts["text"]) else pack_posts(left)

        def prepare() -> Commands:
            if ledger.provisional() != start or not (window := ledger.results.stored_window(start)):
                return []
            inbox = map(emptied, client.lrange(keys.inbox(start), 0, -1))
            commands: Commands = [("LSET", keys.inbox(start), at, one) for at, one in enumerate(inbox) if one]
            if sample := emptied(client.hget(keys.model(start), "sample")):
                commands.append(("HSET", keys.model(start), "sample", sample))
            erased = set(deleted)
            return commands and [
                *commands,
                *retention.erase_texts(client, keys.posts(start), erased),
                *retention.erase_examples(keys, window, erased),
            ]

        ledger.commit(view, prepare, keys.provisional, keys.model(start))

    def _write(self, view: View, commands: Commands) -> None:
        if commands:
            self._ledger.commit(view, lambda: commands)
