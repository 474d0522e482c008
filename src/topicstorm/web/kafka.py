"""Kafka for a server, whose clients must hear quickly when it is down."""

import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError, MessageSizeTooLargeError, UnknownTopicOrPartitionError
from msgspec import msgpack
from xxhash import xxh3_128_digest

from topicstorm.core.deployment import Deployment
from topicstorm.core.errors import ServiceError, UsageError
from topicstorm.core.failures import explain
from topicstorm.sources.kafka import Broker, Offsets, Sending

PATIENCE_SECONDS = 5
RETRY_SECONDS = 2
DOUBT_SECONDS = 3600
MAX_IN_DOUBT = 100_000


class _ImpatientBroker(Broker):
    def _options(self) -> dict[str, Any]:
        patience = PATIENCE_SECONDS * 1000
        return super()._options() | {"bootstrap_timeout_ms": patience, "request_timeout_ms": patience}

    def open_producer(self, **options: Any) -> KafkaProducer:
        return super().open_producer(max_block_ms=PATIENCE_SECONDS * 1000, **options)


class _Doubts:
    """Sendings that failed, and that Kafka may have all the same. The same records again are their retry."""

    def __init__(self) -> None:
        self._failed: dict[bytes, list[tuple[float, Sending]]] = {}
        self._lock = threading.Lock()

    @contextmanager
    def sending(self, records: Sequence[bytes]) -> Iterator[Sending]:
        key = xxh3_128_digest(msgpack.encode(records))
        sending = self._take(key) or Sending(f"http-{secrets.token_hex(8)}", time.time_ns() // 1_000_000)
        try:
            yield sending
        except ServiceError as error:
            with self._lock:
                self._failed.setdefault(key, []).append((time.monotonic(), sending))
                if len(self._failed) > MAX_IN_DOUBT:
                    del self._failed[next(iter(self._failed))]
            advice = "Kafka may still deliver these posts. Send the same body here again: it counts once."
            raise ServiceError(f"{error} {advice}") from None

    def _take(self, key: bytes) -> Sending | None:
        with self._lock:
            failed = [one for one in self._failed.pop(key, ()) if time.monotonic() - one[0] < DOUBT_SECONDS]
            if failed[1:]:  # Several senders had the same body.
                self._failed[key] = failed[1:]
        return failed[0][1] if failed else None


class Gateway:
    """One use at a time. After a failure, whoever was waiting behind it is refused at once."""

    def __init__(self, deployment: Deployment) -> None:
        self._broker = _ImpatientBroker(deployment)
        self._lock = threading.Lock()
        self._has_topics = False
        self._failure = (0.0, "")
        self._doubts = _Doubts()

    def send(self, records: Sequence[bytes]) -> None:
        """Return once Kafka has acknowledged them all."""
        with self._doubts.sending(records) as sending, self._use() as broker:
            if not self._has_topics:
                broker.create_topics()
                self._has_topics = True
            broker.send(records, PATIENCE_SECONDS, sending=sending)

    def ends(self) -> Offsets:
        with self._use() as broker:
            try:
                return broker.offsets()
            except UnknownTopicOrPartitionError:
                return Offsets({})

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
