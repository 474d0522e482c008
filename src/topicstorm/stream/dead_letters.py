"""The dead-letter topic: each rejected record as it came, with its reason and place in headers."""

from collections.abc import Iterator, Mapping
from typing import Any

from kafka import TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import MessageSizeTooLargeError

from topicstorm.results import Rejection
from topicstorm.sources.kafka import Broker
from topicstorm.stream.batches import RawBatch

SEND_SECONDS = 10
TRUNCATED_BYTES = 4000
REPLAY_GROUP = "topicstorm.replay"


def send_dead_letters(broker: Broker, raw: RawBatch, rejections: Mapping[int, Rejection]) -> None:
    """Return once Kafka has them, and so before the batch can count."""

    def send(position: int, record: bytes | None, **more: object) -> Any:
        stretch, rejection = raw.stretch, rejections[position]
        about = {"reason": rejection.reason, "place": rejection.place, "task": stretch.task}
        about |= {"partition": str(stretch.partition), "offset": str(raw.offsets[position])}
        headers = [(name, str(value).encode(errors="replace")) for name, value in (about | more).items()]
        topic, key = broker.deployment.dead_letter_topic, rejection.place.encode()
        return broker.producer.send(topic, record, key, headers)

    try:
        broker.wait_for([send(position, raw.records[position]) for position in rejections], SEND_SECONDS)
    except MessageSizeTooLargeError:
        # A topic that takes less than the source did must not stop the stream.
        for position, rejection in rejections.items():
            try:
                broker.wait_for([send(position, raw.records[position])], SEND_SECONDS)
            except MessageSizeTooLargeError:
                start = rejection.record.encode()[:TRUNCATED_BYTES]
                broker.wait_for([send(position, start, truncated="true")], SEND_SECONDS)


def read_dead_letters(
    broker: Broker, starts: Mapping[int, int], ends: Mapping[int, int]
) -> Iterator[tuple[dict[str, str], bytes | None]]:
    """The headers and record of each place, once, though several tasks or attempts may have sent it."""
    topic, seen = broker.deployment.dead_letter_topic, set()
    earliest = broker.offsets(OffsetSpec.EARLIEST, topic)
    consumer = broker.open_consumer()
    try:
        for partition, end in ends.items():
            consumer.assign([key := TopicPartition(topic, partition)])
            consumer.seek(key, max(starts.get(partition, 0), earliest[partition]))
            while consumer.position(key) < end:
                for record in consumer.poll(1000).get(key, ()):
                    # A topic that was made anew has the same places, and another writer's record has none.
                    letter = (record.key, hash(record.value)) if record.key else (partition, record.offset)
                    if record.offset < end and letter not in seen:
                        seen.add(letter)
                        about = {
                            name: (text or b"").decode(errors="replace") for name, text in record.headers
                        }
                        yield about, record.value
    finally:
        consumer.close()


def replay_dead_letters(broker: Broker) -> int:
    """Send to the posts topic again those that no earlier replay has sent. Returns how many."""
    topic, count = broker.deployment.dead_letter_topic, 0
    ends = broker.offsets(topic=topic)
    for _, record in read_dead_letters(broker, broker.committed(REPLAY_GROUP, topic), ends):
        broker.send([b"null" if record is None else record])
        count += 1
    broker.commit(REPLAY_GROUP, ends, topic)
    return count
