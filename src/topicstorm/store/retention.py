"""Keeping a task within its limits in Redis, counting what goes, and erasing what was deleted.

Retention acts on what has been reported, so no topic or count depends on it.
`kept` lists the keys of posts in the order in which they go.
"""

import math
import time
from collections.abc import Iterator, Set
from typing import Any

import numpy as np
import polars as pl
from msgspec import json
from numpy.typing import NDArray

from topicstorm.posts import Posts, pack_posts, stable_hashes, unpack_posts
from topicstorm.results import Summary, Window
from topicstorm.settings import Task
from topicstorm.store.base import without_examples, without_texts
from topicstorm.store.holds import HELD_BYTES, HELD_WINDOWS, is_held, read_hold
from topicstorm.store.keys import Keys
from topicstorm.store.packing import TOPIC_IDS, batches_of, count_posts

WINDOW_LIMIT_MB = 1000  # Of an open window's weight. One that cannot fit in Redis could never close.
SHRINKAGE = 3  # How much lighter posts are once they are stored without their terms and words.

Commands = list[tuple[Any, ...]]


def weigh(posts: Posts) -> int:
    """About the bytes that posts take while their window is open, however they are batched."""
    return 3 * int(posts["text"].str.len_bytes().cast(pl.Int64).sum()) + 100 * len(posts)


def window_limit(task: Task) -> float:
    return max(WINDOW_LIMIT_MB, task.keep_posts_mb) * 1e6


def open_halvings(task: Task, weight: float) -> int:
    """How often an open window of this weight is halved. Its volumes are then estimates."""
    return _halvings(weight, window_limit(task))


def stored_halvings(task: Task, weight: float) -> int:
    """How often its posts are halved once they are counted, to fit the budget."""
    return _halvings(weight / SHRINKAGE, task.keep_posts_mb * 1e6)


def _halvings(size: float, limit: float) -> int:
    return math.ceil(math.log2(max(size / limit, 1)))


def halve(posts: Posts, times: int) -> Posts:
    """A sample by id hash, which holds each smaller one."""
    return posts.filter(_is_low(stable_hashes(posts["id"].to_list()), times)) if times else posts


def halve_for_mining(posts: Posts, times: int) -> Posts:
    """That sample, and the posts of the lowest fingerprints, from which the miner draws its own."""
    if not times:
        return posts
    hashes = np.minimum(stable_hashes(posts["id"].to_list()), posts["fingerprint"].to_numpy())
    return posts.filter(_is_low(hashes, times))


def _is_low(hashes: NDArray[np.uint64], times: int) -> NDArray[np.bool_]:
    return hashes < np.uint64(1 << (64 - times))


def enrol(keys: Keys, key: str, size: int) -> Commands:
    """Count `size` more bytes of posts under `key`, which goes after those enrolled before it."""
    return [("ZADD", keys.kept, "NX", time.time_ns() // 1000, key), ("HINCRBY", keys.kept_bytes, key, size)]


def count_dropped(keys: Keys, posts: int, windows: int = 0) -> Commands:
    counts = {"dropped_posts": posts, "dropped_windows": windows}
    return [("HINCRBY", keys.status, field, count) for field, count in counts.items() if count]


def describe_dropped(summary: Summary) -> list[str]:
    """A note for each kind of thing that has gone."""
    notes = []
    if summary.dropped_posts:
        notes.append(
            f"{summary.dropped_posts:,} of the {summary.used:,} posts are missing: Redis's retention removed "
            f"them after they were counted. It keeps {summary.task.keep_posts_mb:g} MB of posts "
            "(--keep-posts-mb), and none of a window that has gone."
        )
    if windows := summary.dropped_windows:
        gone = "The first window is" if windows == 1 else f"The first {windows:,} windows are"
        notes.append(
            f"{gone} missing, topics and events too: Redis's retention keeps the latest "
            f"{summary.task.keep_windows:,} (--keep-windows)."
        )
    return notes


def expiry(client: Any, keys: Keys, task: Task) -> Commands:
    """The commands that drop the earliest-closed posts over the budget, and windows beyond the history."""
    commands: Commands = []
    hold, oldest = read_hold(client, keys), list[int]()
    if (surplus := client.zcard(keys.windows) - task.keep_windows) > 0:
        for _, start in client.zrange(keys.windows, 0, min(surplus, 100) - 1, withscores=True):
            key = keys.posts(int(start)).encode()
            if surplus - len(oldest) <= HELD_WINDOWS and is_held(client, keys, hold, key):
                break
            oldest.append(int(start))
        commands += [("ZREMRANGEBYSCORE", keys.windows, "-inf", start) for start in oldest[-1:]]
    doomed = [keys.posts(start).encode() for start in oldest]
    sizes = {key: int(size) for key, size in client.hgetall(keys.kept_bytes).items() if key not in doomed}
    if (excess := sum(sizes.values()) - task.keep_posts_mb * 1e6) > 0:
        for key in client.zrange(keys.kept, 0, -2):
            if excess > 0 and key in sizes and (excess > HELD_BYTES or not is_held(client, keys, hold, key)):
                doomed.append(key)
                excess -= sizes[key]
    if doomed:
        commands += [("UNLINK", *doomed), ("ZREM", keys.kept, *doomed), ("HDEL", keys.kept_bytes, *doomed)]
    posts = sum(count_posts(batches_of(client.hgetall(key))) for key in doomed)
    return [*commands, *count_dropped(keys, posts, len(oldest))]


def erasures(client: Any, keys: Keys, deleted: Set[str], before: int | None = None) -> Iterator[Commands]:
    """The commands that erase these posts' text, a key or a few windows at a time.

    The documents of windows that start at `before` or later are left.
    """
    deleted = set(deleted)
    for key in client.zrange(keys.kept, 0, -1):
        yield erase_texts(client, key, deleted)
    after, end = "-inf", "+inf" if before is None else f"({before}"
    while documents := client.zrangebyscore(keys.windows, after, end, 0, 50):
        windows = [json.decode(document, type=Window) for document in documents]
        after = f"({windows[-1].start}"
        yield [command for window in windows for command in erase_examples(keys, window, deleted)]
    yield [revise(keys)]


def erase_texts(client: Any, key: str | bytes, deleted: set[str]) -> Commands:
    """`deleted` gains the ids of the posts that have lost their text, since an example names no account."""
    commands: Commands = []
    for field, packed in client.hscan_iter(key, count=16):
        if field != TOPIC_IDS:
            erased = without_texts(posts := unpack_posts(packed), deleted)
            commands += [] if erased is posts else [("HSET", key, field, pack_posts(erased))]
            deleted.update(erased["id"].filter(erased["text"].is_null()))
    return commands


def erase_examples(keys: Keys, window: Window, deleted: Set[str]) -> Commands:
    return [] if (erased := without_examples(window, deleted)) is window else put_window(keys, erased)


def put_window(keys: Keys, window: Window) -> Commands:
    """Store a window's document, in place of any earlier one."""
    return [remove_window(keys, window.start), ("ZADD", keys.windows, window.start, json.encode(window))]


def remove_window(keys: Keys, start: int) -> tuple[Any, ...]:
    return "ZREMRANGEBYSCORE", keys.windows, start, start


def revise(keys: Keys) -> tuple[Any, ...]:
    """Tell readers that a window which they may hold has changed."""
    return "HINCRBY", keys.status, "revision", 1


def queue(pipe: Any, commands: Commands) -> Any:
    for command in commands:
        pipe.execute_command(*command)
    return pipe
