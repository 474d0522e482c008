"""Kafka: its topics, their offsets, and clients with the settings that our guarantees need."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import polars as pl
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError, KafkaTimeoutError, TopicAlreadyExistsError, for_code
from msgspec import json

from topicstorm.core.deployment import TIMEOUT_SECONDS, Deployment
from topicstorm.posts import Posts, group_columns

PARTITIONS = 4
PLACE_HEADER = "topicstorm-place"
MAX_MESSAGE_BYTES = 20_000_000  # The most that we send. The topic's own limit may be lower.


class Offsets(dict[int, int]):
    """By partition. They mean nothing in another topic, though it may have the same name."""

    def __init__(self, offsets: Mapping[int, int], topic_id: str | None = None) -> None:
        super().__init__(offsets)
        self.topic_id = topic_id


class Sending(NamedTuple):
    """Gives records the same stand-ins for a missing id and time, however often they are sent."""

    name: str
    at: int

    def headers(self, position: int) -> list[tuple[str, bytes]]:
        return [(PLACE_HEADER, f"{self.name}:{position + 1}".encode())]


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
            try:
                producer.close(timeout=0)  # Whatever was sent has been waited for.
            except KafkaTimeoutError:  # kafka-python then leaves it running, and sending what it holds.
                producer._sender.force_close()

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
        consumer = KafkaConsumer(
            **self._options(),
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            fetch_max_wait_ms=50,
            metrics_enabled=False,
        )
        # kafka-python drops the option of this name, and would bring back a topic that was deleted.
        consumer._cluster.config["allow_auto_create_topics"] = False
        return consumer

    def create_topics(self, partitions: int = PARTITIONS) -> None:
        """With the broker's own settings. Those that exist stay as they are."""
        existing = self.admin.list_topics()
        for topic, count in ((self.topic, partitions), (self.deployment.dead_letter_topic, 1)):
            if topic not in existing:
                with suppress(TopicAlreadyExistsError):
                    self.admin.create_topics({topic: {"num_partitions": count}}, wait_for_metadata=True)

    def _describe(self, topic: str) -> tuple[list[int], str | None]:
        """Its partitions and id as the broker knows them now, never from a cache."""
        [described] = self.admin.describe_topics([topic])
        if described["error_code"]:
            raise for_code(described["error_code"])(topic)
        partitions = sorted(partition["partition_index"] for partition in described["partitions"])
        return partitions, str(described["topic_id"]) if described.get("topic_id") else None

    def partitions(self, topic: str | None = None) -> list[int]:
        return self._describe(topic or self.topic)[0]

    def offsets(self, at: int = OffsetSpec.LATEST, topic: str | None = None) -> Offsets:
        """Each partition's end offset, its earliest, or the first from a time in ms (-1 if none)."""
        partitions, topic_id = self._describe(topic := topic or self.topic)
        found = self.admin.list_partition_offsets({TopicPartition(topic, key): at for key in partitions})
        return Offsets({key.partition: one.offset for key, one in found.items()}, topic_id)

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

    def send(
        self, records: Iterable[bytes | None], timeout: float | None = None, *, sending: Sending | None = None
    ) -> None:
        """Put records in one partition, the next in turn, and return once Kafka has acknowledged them all.

        Sending a stretch of time to one partition, and waiting, means that no partition is ever missing a
        post older than those the others hold.
        """
        with self._sending:
            self._turn += 1
            partitions = sorted(self.producer.partitions_for(self.topic))
            partition = partitions[self._turn % len(partitions)]
            send = partial(self.producer.send, self.topic, partition=partition)
            sent = [
                send(record, timestamp_ms=sending.at, headers=sending.headers(position))
                if sending
                else send(record)
                for position, record in enumerate(records)
            ]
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
