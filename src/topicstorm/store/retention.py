"""Keeping a task within its limits in Redis, and erasing what was deleted.

Every key of posts is a hash of packed batches. `kept` lists those keys in the order in which they go.
"""

import math
import time
from collections.abc import Iterator, Set
from typing import Any

import polars as pl
from msgspec import json

from topicstorm.posts import Posts, pack_posts, stable_hashes, unpack_posts
from topicstorm.results import Window
from topicstorm.settings import Task
from topicstorm.store.base import without_examples, without_texts
from topicstorm.store.keys import Keys

TOPIC_IDS = b"topics"  # The field that names the topic behind each `assignment` of the other fields.
Commands = list[tuple[Any, ...]]


def weigh(posts: Posts) -> int:
    """About the bytes that posts take while their window is open, however they are batched."""
    return 3 * int(posts["text"].str.len_bytes().cast(pl.Int64).sum()) + 100 * len(posts)


def halvings(task: Task, weight: float) -> int:
    """How often a window of this weight must be halved to fit the budget."""
    return math.ceil(math.log2(max(weight / (task.keep_posts_mb * 1e6), 1)))


def halve(posts: Posts, times: int) -> Posts:
    """A sample by id hash, which holds each smaller one."""
    return posts.filter(stable_hashes(posts["id"].to_list()) >> (64 - times) == 0) if times else posts


def enrol(keys: Keys, key: str, size: int) -> Commands:
    """Count `size` more bytes of posts under `key`, which goes after those enrolled before it."""
    return [("ZADD", keys.kept, "NX", time.time_ns() // 1000, key), ("HINCRBY", keys.kept_bytes, key, size)]


def expiry(client: Any, keys: Keys, task: Task) -> Commands:
    """The commands that drop the earliest-closed posts over the budget, and windows beyond the history."""
    commands: Commands = []
    doomed = []
    if (surplus := client.zcard(keys.windows) - task.keep_windows) > 0:
        oldest = client.zrange(keys.windows, 0, min(surplus, 100) - 1, withscores=True)
        doomed = [keys.posts(int(start)).encode() for _, start in oldest]
        commands.append(("ZREMRANGEBYSCORE", keys.windows, "-inf", oldest[-1][1]))
    sizes = {key: int(size) for key, size in client.hgetall(keys.kept_bytes).items() if key not in doomed}
    if (excess := sum(sizes.values()) - task.keep_posts_mb * 1e6) > 0:
        for key in client.zrange(keys.kept, 0, -2):
            if excess > 0 and key in sizes:
                doomed.append(key)
                excess -= sizes[key]
    if doomed:
        commands += [("UNLINK", *doomed), ("ZREM", keys.kept, *doomed), ("HDEL", keys.kept_bytes, *doomed)]
    return commands


def erasures(client: Any, keys: Keys, deleted: Set[str]) -> Iterator[Commands]:
    """The commands that erase these posts' text, a key or a few windows at a time."""
    for key in client.zrange(keys.kept, 0, -1):
        commands: Commands = []
        for field, packed in client.hscan_iter(key, count=16):
            if field != TOPIC_IDS:
                posts = unpack_posts(packed)
                if (erased := without_texts(posts, deleted)) is not posts:
                    commands.append(("HSET", key, field, pack_posts(erased)))
        yield commands
    after = "-inf"
    while documents := client.zrangebyscore(keys.windows, after, "+inf", 0, 50):
        commands = []
        for document in documents:
            window = json.decode(document, type=Window)
            after = f"({window.start}"
            if (erased_window := without_examples(window, deleted)) is not window:
                commands += [("ZREM", keys.windows, document), add_window(keys, erased_window)]
        yield commands
    yield [("HINCRBY", keys.status, "revision", 1)]


def add_window(keys: Keys, window: Window) -> tuple[Any, ...]:
    return "ZADD", keys.windows, window.start, json.encode(window)


def queue(pipe: Any, commands: Commands) -> Any:
    for command in commands:
        pipe.execute_command(*command)
    return pipe
