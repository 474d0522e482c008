"""Results in Redis."""

import secrets
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from datetime import UTC, datetime
from typing import Any

import polars as pl
from msgspec import json
from msgspec.structs import replace
from redis import Redis

from topicstorm.core.errors import UsageError
from topicstorm.engine.closing import with_answers, without_answers
from topicstorm.engine.steering import Action
from topicstorm.posts import STORED, UNANSWERED, Posts, pack_posts, unpack_posts
from topicstorm.results import ClassFigures, OpenWindow, Receipt, Rejection, Summary, TaskError, Window
from topicstorm.store import retention
from topicstorm.store.base import Results, Writer
from topicstorm.store.keys import TASKS, Keys
from topicstorm.store.retention import TOPIC_IDS, Commands, queue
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
        stored, classes, receipt, status, open_windows = pipe.execute()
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
            notes=json.decode(status.get(b"notes", b"[]")),
        )
        start = record.task.start
        is_waiting = not summary.read or (not summary.used and start is not None and start > time.time())
        if summary.state == "running" and is_waiting:
            summary.state = "not started"
        elif summary.state == "completed" and summary.open_windows:
            summary.state = "running"
        return summary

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

        self.client.transaction(write, TASKS)

    def _windows(self, after: int | None) -> list[Window]:
        documents = self.client.zrangebyscore(
            self.keys.windows, "-inf" if after is None else f"({after}", "+inf"
        )
        return [json.decode(document, type=Window) for document in documents]

    def span(self) -> tuple[int, int] | None:
        first, last = (self.client.zrange(self.keys.windows, end, end, withscores=True) for end in (0, -1))
        return (int(first[0][1]), int(last[0][1])) if first and last else None

    def _window(self, start: int) -> Window | None:
        documents = self.client.zrangebyscore(self.keys.windows, start, start)
        return json.decode(documents[0], type=Window) if documents else None

    def _posts(self, window: int) -> Posts:
        fields = self.client.hgetall(self.keys.posts(window))
        if TOPIC_IDS not in fields:
            return STORED.to_frame()
        ids = json.decode(fields.pop(TOPIC_IDS))
        posts = pl.concat(map(unpack_posts, fields.values())).sort("time", "id")
        return with_answers(posts, ids, posts)

    def _unmined_posts(self) -> Iterator[Posts]:
        for key in self.client.zrange(self.keys.kept, 0, -1):
            if key.startswith(f"{self.keys.prefix}late:".encode()) and (batches := self.client.hvals(key)):
                yield without_answers(pl.concat(map(unpack_posts, batches))).sort("time", "id")
        for start in sorted(map(int, self.client.hkeys(self.keys.open_windows))):
            if batches := self.client.lrange(self.keys.inbox(start), 0, -1):
                yield pl.concat(without_answers(unpack_posts(batch)) for batch in batches).sort("time", "id")


class RedisWriter(Writer):
    """For a run in one process. It replaces an earlier run of the same name once it has read its input."""

    results: RedisResults

    def __init__(self, client: Redis, task: str) -> None:
        self.results = RedisResults(client, task)
        self._tasks, self._keys = Tasks(client), Keys(task)
        self._summary: Summary | None = None
        self._rejections: deque[Rejection] = deque(maxlen=KEPT_REJECTIONS)
        self._deletions: list[str] = []
        if task in self._tasks.names() and self._tasks.get(task).origin != "files":
            raise UsageError(
                f"The task {task!r} in Redis holds a stream's results, which this run would replace. "
                f"Choose another --name, or run `topicstorm tasks delete {task}`."
            )

    def add_window(self, window: Window, posts: Iterable[Posts]) -> None:
        assert self._summary is not None
        task, key = self._summary.task, self._keys.posts(window.start)
        ids = [topic.topic for topic in window.topics]
        places = pl.col("topic").cast(pl.Enum(ids)).to_physical().cast(pl.Int32).fill_null(-1)
        size, halvings = 0, None
        for index, part in enumerate(posts):
            if halvings is None:
                halvings = retention.halvings(task, retention.weigh(part) / len(part) * window.posts)
            packed = pack_posts(retention.halve(part, halvings).select(*UNANSWERED, assignment=places))
            self._write([("HSET", key, index, packed)])
            size += len(packed)
        stored = [("HSET", key, TOPIC_IDS, json.encode(ids)), retention.add_window(self._keys, window)]
        self._write([*stored, *retention.enrol(self._keys, key, size)])
        self._write(retention.expiry(self.results.client, self._keys, task))

    def add_unmined(self, posts: Posts) -> None:
        self._write(add_late_posts(self._keys, posts))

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


def add_late_posts(keys: Keys, posts: Posts) -> Commands:
    # A key a second: retention drops whole keys, so none may grow large.
    key, packed = keys.unmined(int(time.time())), pack_posts(posts.select(UNANSWERED))
    return [("HSET", key, secrets.token_hex(8), packed), *retention.enrol(keys, key, len(packed))]


def add_rejections(keys: Keys, rejections: Iterable[Rejection]) -> Commands:
    documents = list(map(json.encode, rejections))[-KEPT_REJECTIONS:]
    if not documents:
        return []
    return [("RPUSH", keys.rejections, *documents), ("LTRIM", keys.rejections, -KEPT_REJECTIONS, -1)]


def _moment(milliseconds: bytes | None) -> datetime | None:
    return None if milliseconds is None else datetime.fromtimestamp(int(milliseconds) / 1000, UTC)
