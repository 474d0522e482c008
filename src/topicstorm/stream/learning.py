"""The classifier and the seen posts of a task, shared among processes through a log in Redis.

Each batch's transaction appends what it taught and which posts it held. Every process applies the others'
entries before it writes its own. Now and then a snapshot takes the place of the older entries.
"""

import time

import numpy as np

from topicstorm.classify.classifier import Classifier, ClassifierState, Lesson
from topicstorm.core.codec import pack_state, unpack_state
from topicstorm.engine.admission import REMEMBERED_POSTS, Keys, SeenPosts
from topicstorm.stream.ledger import Commands, Ledger, Overtaken, View
from topicstorm.stream.ledger.lessons import Lessons

SNAPSHOT_ENTRIES = 200
SEEN_BLOCKS = 40
NO_KEYS: Keys = np.empty(0, np.uint64)


class Learning:
    """Valid until a transaction fails, since by then it has learned what Redis may not have."""

    def __init__(self, ledger: Ledger, view: View) -> None:
        self._lessons, self.view = Lessons(ledger), view
        self.entry, state, seen = self._lessons.snapshot()  # `entry` numbers the last one that is applied.
        self.classifier = Classifier(view.task, unpack_state(state, ClassifierState) if state else None)
        self.seen = _unpack_seen(view, seen)
        self._since_snapshot: list[Keys] = []
        # Spent on the others' entries since the last batch. More workers do not cut it.
        self.sharing_cpu = 0.0

    def follow(self, view: View) -> None:
        if view.era != self.view.era:
            raise Overtaken
        if view.task != self.view.task:
            self.classifier = Classifier(view.task, self.classifier.state())
        self.view = view

    def catch_up(self) -> Keys:
        """Apply the entries that others have written, and return the keys of their posts."""
        arrived, started = [NO_KEYS], time.process_time()
        for lesson, post_keys in self._lessons.after(self.entry):
            if lesson:
                self.classifier.absorb(unpack_state(lesson, Lesson))
            arrived.append(np.frombuffer(post_keys, np.uint64))
            self.applied(arrived[-1])
        self.sharing_cpu += time.process_time() - started
        return np.concatenate(arrived)

    def append(self, lesson: Lesson | None, post_keys: Keys = NO_KEYS) -> Commands:
        """The commands that log a lesson which the classifier holds. Call `applied` once they have run."""
        lessons, entry = self._lessons, self.entry + 1
        commands = lessons.addition(entry, pack_state(lesson) if lesson else b"", post_keys.tobytes())
        if entry % SNAPSHOT_ENTRIES == 0:
            seen = np.concatenate([*self._since_snapshot, post_keys])
            commands += lessons.new_snapshot(
                entry, pack_state(self.classifier.state()), SNAPSHOT_ENTRIES // 2
            )
            block_bytes = REMEMBERED_POSTS // SEEN_BLOCKS * seen.itemsize
            commands += lessons.more_seen(seen.tobytes(), block_bytes, SEEN_BLOCKS)
        return commands

    def applied(self, post_keys: Keys = NO_KEYS) -> None:
        self.entry += 1
        self.seen.add(post_keys)
        self._since_snapshot = [*self._since_snapshot, post_keys] if self.entry % SNAPSHOT_ENTRIES else []


def read_seen(ledger: Ledger) -> SeenPosts:
    """The posts that a task has seen, without its classifier."""
    lessons = Lessons(ledger)
    entry, _, blocks = lessons.snapshot()
    return _unpack_seen(ledger.view(), [*blocks, *(post_keys for _, post_keys in lessons.after(entry))])


def _unpack_seen(view: View, blocks: list[bytes]) -> SeenPosts:
    seen = SeenPosts(format_1=view.record.format == 1)
    for packed in blocks:
        seen.add(np.frombuffer(packed, np.uint64))
    return seen
