"""A stretch of one partition on its way through the stages that store nothing."""

import time

import numpy as np
import polars as pl
from msgspec import Struct

from topicstorm.classify.seeds import mark_seeds
from topicstorm.engine.admission import clean_posts, select_posts, trust_times
from topicstorm.posts import pack_posts, unpack_posts
from topicstorm.results import Rejection
from topicstorm.settings import Task
from topicstorm.sources.options import ReadOptions
from topicstorm.sources.records import parse_records
from topicstorm.sources.revisions import Handles
from topicstorm.stream.ledger.measures import cpu_lap
from topicstorm.windows.clock import CLOCK_POSTS


class Stretch(Struct, frozen=True):
    """Which records a batch stands for: a partition's, from offset `start` up to `end`."""

    task: str
    token: str
    topic: str
    partition: int
    start: int
    end: int
    topic_id: str | None = None


class RawBatch(Struct):
    stretch: Stretch
    offsets: list[int]
    stamps: list[int]  # The records' own timestamps.
    records: list[bytes | None]
    cpu: dict[str, float] = {}
    places: dict[int, str] = {}  # By position, where the sender gave one.

    def place(self, position: int) -> str:
        if position in self.places:
            return self.places[position]
        return f"{self.stretch.topic}/{self.stretch.partition}@{self.offsets[position]}"


class CleanBatch(Struct):
    stretch: Stretch
    posts: bytes  # Uncompressed, since the whole batch is compressed when it travels.
    stamps: bytes  # Of every record, as 64-bit integers.
    clock_times: list[int]  # Of the task's own latest posts.
    past_end: int  # The posts that are skipped only for being after the task's end.
    skipped: int
    rejections: list[Rejection]
    deletions: list[str]
    cpu: dict[str, float]


def clean_batch(task: Task, raw: RawBatch) -> tuple[CleanBatch, dict[int, Rejection]]:
    """Also returns the rejections by position, for the dead-letter topic."""
    records = [b"null" if record is None else record for record in raw.records]
    parsed = parse_records(records, raw.place, ReadOptions(by=tuple(task.by)))
    stamps = np.array(raw.stamps, np.int64)
    stamps[stamps < 0] = time.time_ns() // 1_000_000  # Records in Kafka's oldest format have none.
    posts = trust_times(parsed.posts, pl.Series(stamps[parsed.origins]))
    selected = select_posts(task, posts)
    batch = CleanBatch(
        raw.stretch,
        pack_posts(clean_posts(task, selected), "uncompressed"),
        stamps.tobytes(),
        selected["time"].tail(CLOCK_POSTS).to_list(),
        0 if task.end is None else len(select_posts(task.replace(start=task.end, end=None), posts)),
        parsed.skipped + len(posts) - len(selected),
        list(parsed.rejections.values()),
        Handles().deletions(parsed),
        raw.cpu | {"clean": cpu_lap()},
    )
    return batch, parsed.rejections


def mark_batch(task: Task, batch: CleanBatch) -> CleanBatch:
    if task.ontology:
        batch.posts = pack_posts(mark_seeds(unpack_posts(batch.posts), task.ontology), "uncompressed")
    batch.cpu["hashtags"] = cpu_lap()
    return batch
