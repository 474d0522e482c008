"""The classifier and the seen posts of a task, shared among processes through a log in Redis.

Each batch's transaction appends what it taught and which posts it held. Every process applies the others'
entries before it writes its own. Now and then a snapshot takes the place of the older entries.
"""

import time

import numpy as np

from topicstorm.classify.classifier import Classifier, ClassifierState, Lesson
from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.engine.admission import REMEMBERED_POSTS, Keys, SeenPosts
from topicstorm.store.retention import Commands
from topicstorm.stream.ledger import Ledger, Overtaken, View

SNAPSHOT_ENTRIES = 200
SEEN_BLOCKS = 40
NO_KEYS: Keys = np.empty(0, np.uint64)


class Learning:
    """Valid until a transaction fails, since by then it has learned what Redis may not have."""

    def __init__(self, ledger: Ledger, view: View) -> None:
        self._ledger, self.view = ledger, view
        keys = ledger.keys
        pipe = ledger.client.pipeline().hmget(keys.snapshot, "entry", "state").lrange(keys.seen, 0, -1)
        (entry, state), seen = pipe.execute()
        self.entry = int(entry or 0)  # The number of the last entry that is applied.
        self.classifier = Classifier(view.task, unpack_state(state, ClassifierState) if state else None)
        self.seen = SeenPosts(format_1=True)
        for packed in seen:
            self.seen.add(np.frombuffer(packed, np.uint64))
        self._since_snapshot: list[Keys] = []
        self.sharing_cpu = (
            0.0  # Spent on the others' entries since the last batch. More workers do not cut it.
        )

    def follow(self, view: View) -> None:
        if view.era != self.view.era:
            raise Overtaken
        if view.task != self.view.task:
            self.classifier = Classifier(view.task, self.classifier.state())
        self.view = view

    def catch_up(self) -> Keys:
        """Apply the entries that others have written, and return the keys of their posts."""
        arrived, started = [NO_KEYS], time.process_time()
        for entry_id, fields in self._ledger.client.xrange(self._ledger.keys.log, f"{self.entry + 1}-0"):
            if entry_id != b"%d-0" % (self.entry + 1):
                raise Overtaken  # The log has moved on too far. The snapshot has what it dropped.
            if fields[b"lesson"]:
                self.classifier.absorb(unpack_state(fields[b"lesson"], Lesson))
            arrived.append(np.frombuffer(fields[b"keys"], np.uint64))
            self.applied(arrived[-1])
        self.sharing_cpu += time.process_time() - started
        return np.concatenate(arrived)

    def append(self, lesson: Lesson | None, post_keys: Keys = NO_KEYS) -> Commands:
        """The commands that log a lesson which the classifier holds. Call `applied` once they have run."""
        keys, entry = self._ledger.keys, self.entry + 1
        fields = ("lesson", pack_state(lesson) if lesson else b"", "keys", post_keys.tobytes())
        commands: Commands = [("XADD", keys.log, f"{entry}-0", *fields)]
        if entry % SNAPSHOT_ENTRIES == 0:
            seen = np.concatenate([*self._since_snapshot, post_keys])
            commands += [
                ("HSET", keys.snapshot, "entry", entry, "state", pack_state(self.classifier.state())),
                ("XTRIM", keys.log, "MAXLEN", SNAPSHOT_ENTRIES // 2),
                *self._remember(seen),
            ]
        return commands

    def applied(self, post_keys: Keys = NO_KEYS) -> None:
        self.entry += 1
        self.seen.add(post_keys)
        self._since_snapshot = [*self._since_snapshot, post_keys] if self.entry % SNAPSHOT_ENTRIES else []

    def _remember(self, post_keys: Keys) -> Commands:
        """Add to the list of seen keys, in blocks of one size so that trimming the list bounds it."""
        key, block = self._ledger.keys.seen, REMEMBERED_POSTS // SEEN_BLOCKS * post_keys.itemsize
        last = self._ledger.client.lindex(key, -1) or b""
        if not (packed := last + post_keys.tobytes()):
            return []
        blocks = [packed[start : start + block] for start in range(0, len(packed), block)]
        return [("RPOP", key), ("RPUSH", key, *blocks), ("LTRIM", key, -SEEN_BLOCKS - 1, -1)]
