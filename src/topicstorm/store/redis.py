"""Results in Redis."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from datetime import UTC, datetime
from importlib.resources import files
from itertools import chain
from typing import Any

from msgspec import json
from msgspec.structs import replace
from redis import Redis, ResponseError

from topicstorm.core.errors import UsageError
from topicstorm.engine.admission import by_window
from topicstorm.engine.late import add_volumes
from topicstorm.engine.steering import Action
from topicstorm.posts import UNANSWERED, Posts, pack_posts
from topicstorm.results import ClassFigures, OpenWindow, Receipt, Rejection, Summary, TaskError, Window
from topicstorm.store import retention
from topicstorm.store.base import Results, Writer
from topicstorm.store.keys import TASKS, Keys
from topicstorm.store.packing import (
    LATE,
    TOPIC_IDS,
    Fields,
    batches_of,
    count_posts,
    late_number,
    pack_answered,
    unpack_unmined,
    unpack_window,
)
from topicstorm.store.retention import Commands, queue
from topicstorm.store.snapshot import Moment, Snapshot
from topicstorm.store.tasks import Tasks, decode_record

KEPT_REJECTIONS = 1000


class RedisResults(Results):
    def __init__(self, client: Redis, task: str = "default") -> None:
        self.client: Any = client
        self.name = task
        self.keys = Keys(task)

    def summary(self) -> Summary:
        keys, pipe = self.keys, self.client.pipeline(transaction=False)  # A full Redis refuses transactions.
        pipe.hget(TASKS, self.name).get(keys.classes)
        pipe.hgetall(keys.receipt).hgetall(keys.status).hgetall(keys.open_windows)
        summary = self._decode_summary(*pipe.execute())
        summary.notes += retention.describe_dropped(summary)
        return summary

    def _decode_summary(
        self,
        stored: bytes | None,
        classes: bytes | None,
        receipt: Fields,
        status: Fields,
        open_windows: Fields,
    ) -> Summary:
        record = decode_record(self.name, stored)
        counts: dict[str, Any] = {name.decode(): int(count) for name, count in receipt.items()}
        summary = Summary(
            **counts,
            task=record.task,
            origin=record.origin,
            state=record.state,
            revision=f"{record.token}.{int(status.get(b'revision', 0))}",
            updated=_moment(status.get(b"updated")),
            watermark=_moment(status.get(b"watermark")),
            open_windows=[
                OpenWindow(datetime.fromtimestamp(start, UTC), posts)
                for start, posts in sorted((int(start), int(posts)) for start, posts in open_windows.items())
            ],
            classes=json.decode(classes or b"{}", type=ClassFigures),
            dropped_posts=int(status.get(b"dropped_posts", 0)),
            dropped_windows=int(status.get(b"dropped_windows", 0)),
            notes=json.decode(status.get(b"notes", b"[]")),
        )
        start = record.task.start
        is_waiting = not summary.read or (not summary.used and start is not None and start > time.time())
        if summary.state == "running" and is_waiting:
            summary.state = "not started"
        elif summary.state == "completed" and summary.open_windows:
            summary.state = "running"
        return summary

    def snapshot(self) -> Snapshot:
        moment = self.moment()
        snapshot, summary = moment.snapshot, moment.snapshot.summary()
        stored = (self._as_it_was(key, moment.late_batches) for key in self._unmined_keys(moment.kept))
        snapshot.unmined[:0] = map(batches_of, stored)
        # An unfinished `run` keeps its open windows' posts to itself, so only its counter can tell.
        if summary.origin == "kafka" or summary.state == "completed":
            held = sum(
                map(count_posts, [*map(batches_of, snapshot.window_posts.values()), *snapshot.unmined])
            )
            summary.dropped_posts = summary.used - held
        summary.notes += retention.describe_dropped(summary)
        return snapshot

    def moment(self, after: int | None = None, *, open_posts: bool = True) -> Moment:
        """What can move is read in one step. A closed window's posts can only go, or gain late ones."""
        keys = self.keys
        named = [TASKS, keys.classes, keys.receipt, keys.status, keys.open_windows, keys.windows, keys.kept]
        named += [keys.late_queue, keys.rejections, keys.deleted, keys.steering, keys.weights]
        script = files(__package__).joinpath("snapshot.lua").read_text()
        wanted = ("-inf" if after is None else f"({after}", int(open_posts))
        found = self.client.eval(
            script, len(named), *named, self.name, keys.inbox(""), keys.posts(""), *wanted
        )
        record, classes, *hashes, count, pending = found[:7]
        documents, latest_posts, kept, waiting, rejections, deleted, steering = found[7:]
        receipt, status, open_windows = map(_as_fields, hashes)
        late_batches = int(status.get(b"late_batches", 0))
        windows = {window.start: window for window in (json.decode(one, type=Window) for one in documents)}
        starts = list(windows)
        posts = {start: self._as_it_was(keys.posts(start), late_batches) for start in starts[:-1]}
        posts |= {start: _as_fields(latest_posts) for start in starts[-1:]}
        snapshot = Snapshot(
            self._decode_summary(record, classes, receipt, status, open_windows),
            windows,
            posts,
            waiting,
            [json.decode(item, type=Rejection) for item in rejections],
            self.errors(),
            set(map(bytes.decode, deleted)),
            json.decode(steering or b"[]", type=list[Action]),
        )
        return Moment(snapshot, kept, late_batches, count_posts(waiting[0]), count, set(map(int, pending)))

    def _as_it_was(self, key: str | bytes, late_batches: int) -> Fields:
        stored = self.client.hgetall(key).items()
        return {field: packed for field, packed in stored if late_number(field) <= late_batches}

    def rejections(self) -> Iterator[Rejection]:
        return (json.decode(item, type=Rejection) for item in self.client.lrange(self.keys.rejections, 0, -1))

    def errors(self) -> list[TaskError]:
        return [json.decode(item, type=TaskError) for item in self.client.lrange(self.keys.errors, 0, -1)]

    def deleted(self) -> Set[str]:
        return set(map(bytes.decode, self.client.zrange(self.keys.deleted, 0, -1)))

    def steering(self) -> list[Action]:
        return json.decode(self.client.get(self.keys.steering) or b"[]", type=list[Action])

    def _edit_steering(self, edit: Callable[[list[Action]], None]) -> None:
        def write(pipe: Any) -> None:
            record = decode_record(self.name, pipe.hget(TASKS, self.name))
            edit(actions := self.steering())
            pipe.multi()
            pipe.set(self.keys.steering, json.encode(actions))
            pipe.hset(TASKS, self.name, json.encode(replace(record, steered=record.steered + 1)))
            pipe.incr(self.keys.changes)

        self.client.transaction(write, TASKS)

    def _windows(self, after: float, before: float) -> list[Window]:
        documents = self.client.zrangebyscore(self.keys.windows, f"({after}", f"({before}")
        return [json.decode(document, type=Window) for document in documents]

    def span(self) -> tuple[int, int] | None:
        first, last = (self.client.zrange(self.keys.windows, end, end, withscores=True) for end in (0, -1))
        return (int(first[0][1]), int(last[0][1])) if first and last else None

    def _window(self, start: int) -> Window | None:
        return self.stored_window(start)

    def stored_window(self, start: int) -> Window | None:
        """With the examples that are deleted and not yet erased."""
        documents = self.client.zrangebyscore(self.keys.windows, start, start)
        return json.decode(documents[0], type=Window) if documents else None

    def _posts(self, window: int) -> Posts:
        fields, stored = self.client.hgetall(self.keys.posts(window)), self.stored_window(window)
        return unpack_window(fields, stored.topic_themes if stored else {})

    def _unmined_posts(self) -> Iterator[Posts]:
        client, keys = self.client, self.keys
        inboxes = map(keys.inbox, sorted(map(int, client.hkeys(keys.open_windows))))
        stored = map(client.hvals, self._unmined_keys(client.zrange(keys.kept, 0, -1)))
        waiting = (client.lrange(key, 0, -1) for key in (keys.late_queue, *inboxes))
        return map(unpack_unmined, filter(None, chain(stored, waiting)))

    def _unmined_keys(self, kept: list[bytes]) -> list[bytes]:
        return [key for key in kept if key.startswith(self.keys.unmined("").encode())]

    def late_additions(self, answered: Mapping[int, Posts]) -> Commands:
        """The commands that add late posts to their windows. Where there is none, they get no topic."""
        keys, number = self.keys, int(self.client.hget(self.keys.status, "late_batches") or 0)
        commands: Commands = []
        for start, posts in answered.items():
            number += 1
            if window := self._window(start):
                key = keys.posts(start)
                # Retention may have dropped its earlier posts, and their list of ids with them.
                ids = json.decode(self.client.hget(key, TOPIC_IDS) or json.encode(_topic_ids(window)))
                packed = pack_answered(posts, ids)
                commands += [("HSET", key, TOPIC_IDS, json.encode(ids)), retention.revise(keys)]
                commands += retention.put_window(keys, add_volumes(window, posts))
            else:
                # A key a second: retention drops whole keys, so none may grow large.
                key, packed = keys.unmined(int(time.time())), pack_posts(posts.select(UNANSWERED))
            commands += [("HSET", key, b"%b%d" % (LATE, number), packed)]
            commands += retention.enrol(keys, key, len(packed))
        return [*commands, ("HSET", keys.status, "late_batches", number)]


class RedisWriter(Writer):
    """For a run in one process. It replaces an earlier run of the same name once it has read its input."""

    results: RedisResults

    def __init__(self, client: Redis, task: str, *, replace: bool = False) -> None:
        self.results = RedisResults(client, task)
        self._tasks, self._keys = Tasks(client), Keys(task)
        self._summary: Summary | None = None
        self._rejections: deque[Rejection] = deque(maxlen=KEPT_REJECTIONS)
        self._deletions: list[str] = []
        self._unkept: dict[int, int] = {}  # By window, for when a provisional one is replaced.
        if task in self._tasks.names() and self._tasks.get(task).origin != "files":
            raise UsageError(
                f"The task {task!r} in Redis holds a stream's results, which this run would replace. "
                f"Choose another --name, or run `topicstorm tasks delete {task}`."
            )
        if not replace and self.results.steering():
            raise UsageError(
                f"The task {task!r} in Redis holds steering, which cannot be made again. "
                "Choose another --name, or start afresh with --replace."
            )

    def add_window(self, window: Window, posts: Iterable[Posts]) -> None:
        assert self._summary is not None
        task, keys, ids = self._summary.task, self._keys, _topic_ids(window)
        size, dropped, halvings = 0, 0, None
        self._write([("UNLINK", keys.draft), ("HSET", keys.draft, TOPIC_IDS, json.encode(ids))])
        for index, part in enumerate(filter(len, posts)):
            if halvings is None:
                halvings = retention.stored_halvings(task, retention.weigh(part) / len(part) * window.posts)
            packed = pack_answered(kept := retention.halve(part, halvings), ids)
            self._write([("HSET", keys.draft, index, packed)])
            size, dropped = size + len(packed), dropped + len(part) - len(kept)
        key, is_replaced = keys.posts(window.start), self.results.stored_window(window.start)
        commands: Commands = [
            ("RENAME", keys.draft, key),
            *retention.put_window(keys, window),
            ("HDEL", keys.kept_bytes, key),
            *retention.enrol(keys, key, size),
            *retention.count_dropped(keys, dropped - self._unkept.pop(window.start, 0)),
            *([retention.revise(keys)] if is_replaced else []),
        ]
        self._write(commands)
        self._unkept |= {window.start: dropped} if dropped else {}
        self._write(retention.expiry(self.results.client, keys, task))

    def add_late(self, start: int, posts: Posts) -> None:
        self._write(self.results.late_additions({start: posts}))

    def add_unmined(self, posts: Posts) -> None:
        self._write(self.results.late_additions(dict(by_window(posts))))

    def add_rejections(self, rejections: Iterable[Rejection]) -> None:
        self._rejections.extend(rejections)

    def delete(self, ids: Sequence[str]) -> None:
        self._deletions += ids
        if self._summary is not None and self._deletions:
            self.results.client.zadd(self._keys.deleted, dict.fromkeys(self._deletions, 0))
            self._deletions = []

    def sweep(self) -> None:
        assert self._summary is not None
        client = self.results.client
        if deleted := self.results.deleted():
            for commands in retention.erasures(client, self._keys, deleted):
                self._write(commands)
            if not self._summary.open_windows:
                client.delete(self._keys.deleted)

    def save_summary(self, summary: Summary) -> None:
        keys, name = self._keys, summary.task.name
        if self._summary is None:
            if name in self._tasks.names():
                self._tasks.delete(name)
            self._tasks.create(summary.task, summary.origin)
        self._summary = summary
        self.delete([])
        moments = {"updated": summary.updated, "watermark": summary.watermark}
        commands: Commands = [
            *(("HSET", keys.receipt, count, getattr(summary, count)) for count in Receipt.__struct_fields__),
            *(
                ("HSET", keys.status, field, int(at.timestamp() * 1000))
                for field, at in moments.items()
                if at
            ),
            ("HSET", keys.status, "notes", json.encode(summary.notes)),
            ("SET", keys.classes, json.encode(summary.classes)),
            ("DEL", keys.open_windows),
            *(("HSET", keys.open_windows, int(o.window.timestamp()), o.posts) for o in summary.open_windows),
            *add_rejections(keys, self._rejections),
            *retention.expiry(self.results.client, keys, summary.task),
        ]
        self._write(commands)
        self._rejections.clear()
        if summary.state != "running":
            self._tasks.change(name, lambda record: replace(record, state=summary.state))

    def close(self, succeeded: bool) -> None:
        if not succeeded and self._summary is not None:
            self._tasks.change(self.results.name, lambda record: replace(record, state="stopped"))

    def _write(self, commands: Commands) -> None:
        queue(self.results.client.pipeline(), commands).execute()


def _topic_ids(window: Window) -> list[str]:
    return [topic.topic for topic in window.topics]


def _as_fields(flat: list[bytes]) -> Fields:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def memory_use(client: Any) -> tuple[int, int] | None:
    """The bytes that the server uses, and its limit, which is 0 if it has none. None if it refuses INFO."""
    try:
        memory = client.info("memory")
    except ResponseError:
        return None
    return memory["used_memory"], memory.get("maxmemory", 0)


def add_rejections(keys: Keys, rejections: Iterable[Rejection]) -> Commands:
    documents = list(map(json.encode, rejections))[-KEPT_REJECTIONS:]
    if not documents:
        return []
    return [("RPUSH", keys.rejections, *documents), ("LTRIM", keys.rejections, -KEPT_REJECTIONS, -1)]


def _moment(milliseconds: bytes | None) -> datetime | None:
    return None if milliseconds is None else datetime.fromtimestamp(int(milliseconds) / 1000, UTC)
