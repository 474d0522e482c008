"""Kafka: its topics, their offsets, and clients with the settings that our guarantees need."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import polars as pl
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError, TopicAlreadyExistsError, for_code
from msgspec import json

from topicstorm.core.deployment import TIMEOUT_SECONDS, Deployment
from topicstorm.posts import Posts, group_columns

PARTITIONS = 4
MAX_MESSAGE_BYTES = 20_000_000


class Broker:
    """Each client connects when it is first used. Leaving a `with` block closes them."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.topic = deployment.topic
        self._turn = 0
        self._sending = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if admin := vars(self).pop("admin", None):
            admin.close()
        self._close_producer()

    def _close_producer(self) -> None:
        if producer := vars(self).pop("producer", None):
            producer.close(timeout=0)  # Whatever was sent has been waited for.

    def _options(self) -> dict[str, Any]:
        return self.deployment.kafka_options() | {
            "request_timeout_ms": TIMEOUT_SECONDS * 1000,
            "reconnect_backoff_max_ms": 2000,
        }

    @cached_property
    def admin(self) -> KafkaAdminClient:
        return KafkaAdminClient(**self._options())

    @cached_property
    def producer(self) -> KafkaProducer:
        return self.open_producer()

    def open_producer(self, **options: Any) -> KafkaProducer:
        """It is idempotent and waits for every in-sync replica, as kafka-python's are by default."""
        ours = {"batch_size": 500_000, "linger_ms": 100, "max_request_size": MAX_MESSAGE_BYTES}
        return KafkaProducer(**self._options() | ours | {"metrics_enabled": False} | options)

    def open_consumer(self) -> KafkaConsumer:
        """It joins no group: its owner assigns partitions and seeks to the offsets that Redis holds."""
        return KafkaConsumer(
            **self._options(),
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            allow_auto_create_topics=False,
            isolation_level="read_committed",
            fetch_max_wait_ms=50,
            metrics_enabled=False,
        )

    def create_topics(self, partitions: int = PARTITIONS) -> None:
        """Those that exist stay as they are."""
        existing = self.admin.list_topics()
        for topic, count in ((self.topic, partitions), (self.deployment.dead_letter_topic, 1)):
            if topic not in existing:
                options = {"num_partitions": count, "configs": {"max.message.bytes": str(MAX_MESSAGE_BYTES)}}
                with suppress(TopicAlreadyExistsError):
                    self.admin.create_topics({topic: options}, wait_for_metadata=True)

    def partitions(self, topic: str | None = None) -> list[int]:
        """As the broker knows them now, never from a cache."""
        [described] = self.admin.describe_topics([topic or self.topic])
        if described["error_code"]:
            raise for_code(described["error_code"])(topic or self.topic)
        return sorted(partition["partition_index"] for partition in described["partitions"])

    def offsets(self, at: int = OffsetSpec.LATEST, topic: str | None = None) -> dict[int, int]:
        """Each partition's end offset, its earliest, or the first from a time in ms (-1 if none)."""
        wanted = {TopicPartition(topic or self.topic, partition): at for partition in self.partitions(topic)}
        return {
            key.partition: found.offset for key, found in self.admin.list_partition_offsets(wanted).items()
        }

    def committed(self, group: str, topic: str) -> dict[int, int]:
        # Unlike the admin client, a consumer waits while a new broker makes its first coordinator.
        consumer = KafkaConsumer(**self._options(), group_id=group, enable_auto_commit=False)
        try:
            return {
                partition: consumer.committed(TopicPartition(topic, partition), timeout_ms=30_000) or 0
                for partition in self.partitions(topic)
            }
        finally:
            consumer.close(autocommit=False)

    def commit(self, group: str, offsets: Mapping[int, int], topic: str | None = None) -> None:
        self.admin.alter_group_offsets(
            group,
            {
                TopicPartition(topic or self.topic, key): OffsetAndMetadata(at, "", -1)
                for key, at in offsets.items()
            },
        )

    def send(self, records: Iterable[bytes | None], timeout: float | None = None) -> None:
        """Put records in one partition, the next in turn, and return once Kafka has acknowledged them all.

        Sending a stretch of time to one partition, and waiting, means that no partition is ever missing a
        post older than those the others hold.
        """
        with self._sending:
            self._turn += 1
            partitions = sorted(self.producer.partitions_for(self.topic))
            partition = partitions[self._turn % len(partitions)]
            sent = [self.producer.send(self.topic, record, partition=partition) for record in records]
        self.wait_for(sent, timeout)

    def wait_for(self, sent: Sequence[Any], timeout: float | None = None) -> None:
        try:
            self.producer.flush(timeout)
            for future in sent:
                if not future.succeeded():
                    future.get(timeout)
        except KafkaError:
            self._close_producer()  # After some refusals an idempotent producer fails every later record too.
            raise


def encode_posts(posts: Posts, by: Sequence[str] = ()) -> list[bytes]:
    """JSON records for posts with the READ columns. A null id or time is left for Kafka's to stand in."""
    created_at = pl.col("time").cast(pl.Datetime("ms")).dt.to_string("%FT%T%.3fZ")
    posts = posts.with_columns(created_at=created_at).drop("time")
    posts = posts.with_columns(groups=pl.struct(group_columns(by))) if by else posts
    given = [column.name for column in posts if column.null_count() < len(posts)]
    return posts.select(given).write_ndjson().encode().split(b"\n")[:-1]


def encode_deletions(ids: Iterable[str]) -> list[bytes]:
    """As Twitter's deletion notices, which the reader knows."""
    return [json.encode({"delete": {"status": {"id_str": post}}}) for post in ids]
