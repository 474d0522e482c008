"""Kafka for a server, whose clients must hear quickly when it is down."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError, MessageSizeTooLargeError, UnknownTopicOrPartitionError

from topicstorm.core.deployment import Deployment
from topicstorm.core.errors import ServiceError, UsageError
from topicstorm.core.failures import explain
from topicstorm.sources.kafka import Broker

PATIENCE_SECONDS = 5
RETRY_SECONDS = 2


class _ImpatientBroker(Broker):
    def _options(self) -> dict[str, Any]:
        patience = PATIENCE_SECONDS * 1000
        return super()._options() | {"bootstrap_timeout_ms": patience, "request_timeout_ms": patience}

    def open_producer(self, **options: Any) -> KafkaProducer:
        return super().open_producer(max_block_ms=PATIENCE_SECONDS * 1000, **options)


class Gateway:
    """One use at a time. After a failure, whoever was waiting behind it is refused at once."""

    def __init__(self, deployment: Deployment) -> None:
        self._broker = _ImpatientBroker(deployment)
        self._lock = threading.Lock()
        self._has_topics = False
        self._failure = (0.0, "")

    def send(self, records: Sequence[bytes]) -> None:
        """Return once Kafka has acknowledged them all."""
        with self._use() as broker:
            if not self._has_topics:
                broker.create_topics()
                self._has_topics = True
            broker.send(records, PATIENCE_SECONDS)

    def ends(self) -> dict[int, int]:
        with self._use() as broker:
            try:
                return broker.offsets()
            except UnknownTopicOrPartitionError:
                return {}

    def close(self) -> None:
        self._broker.__exit__()
        self._has_topics = False

    @contextmanager
    def _use(self) -> Iterator[Broker]:
        with self._lock:
            until, reason = self._failure
            if time.monotonic() < until:
                raise ServiceError(reason)
            try:
                yield self._broker
            except MessageSizeTooLargeError:
                raise UsageError("A record is larger than Kafka's topic takes. Split its text.") from None
            except KafkaError as error:
                self.close()
                self._failure = (time.monotonic() + RETRY_SECONDS, str(explain(error)))
                raise ServiceError(self._failure[1]) from None
