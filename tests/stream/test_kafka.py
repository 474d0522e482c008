"""The reader and the dead-letter topic, on a real Kafka."""

import json
import secrets
from contextlib import closing

import msgspec
import pytest
from kafka import TopicPartition
from kafka.errors import KafkaTimeoutError

from tests.cluster.fixtures import eventually
from tests.storm.sites import Site
from tests.stream.rig import Rig, embedded
from tests.support import HOUR, START, mined, post, receipt, records
from topicstorm.core.errors import ServiceError
from topicstorm.sources.kafka import Broker
from topicstorm.sources.records import MAX_RECORD_BYTES
from topicstorm.stream import reading
from topicstorm.stream.batches import clean_batch, mark_batch
from topicstorm.stream.dead_letters import read_dead_letters, replay_dead_letters, send_dead_letters
from topicstorm.stream.health import lag
from topicstorm.stream.metrics import StreamCollector
from topicstorm.stream.reading import TaskReader
from topicstorm.web import kafka as gateway
from topicstorm.web.receiver import read_records

POSTS = records(3, 100)


@pytest.fixture
def broker(cluster):
    topic = secrets.token_hex(4)
    deployment = msgspec.structs.replace(
        cluster.deployment, topic=topic, dead_letter_topic=f"{topic}.rejected"
    )
    with Broker(deployment) as broker:
        broker.create_topics(partitions=2)
        yield broker


class KafkaRig(Rig):
    def __init__(self, client, broker, **settings):
        super().__init__(client, **settings)
        self.broker, self.ends = broker, broker.offsets
        self.reader = TaskReader(self.ledger, broker)

    def poll(self):
        ends = self.ends()
        self.reader.refresh(list(ends), ends)
        return list(self.reader.poll())

    def pump(self):
        task = self.ledger.view().task
        for attempt, raw in self.poll():
            batch, rejections = clean_batch(task, raw)
            send_dead_letters(self.broker, raw, rejections)
            assert self.committers[0].commit(mark_batch(task, batch))
            self.reader.acknowledge(raw.stretch.partition, attempt)
        return not any(lag(self.ledger, self.ends()).values())

    def drain(self):
        eventually(self.pump, 30)
        return self.finish()


def test_posts_in_every_compression_and_posts_sent_twice_count_once(client, broker):
    for index, compression in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        producer = broker.open_producer(compression_type=compression)
        for record in POSTS[index * 70 : index * 70 + 90]:
            producer.send(broker.topic, record, partition=index % 2)
        producer.close()
    results = KafkaRig(client, broker).drain()
    assert receipt(results) == {"used": 300, "duplicate": 60, "skipped": 0, "rejected": 0, "late": 0}
    assert mined(results) == mined(embedded(POSTS))


def test_poison_goes_to_the_dead_letter_topic_with_its_reason_and_offset_and_can_be_replayed(client, broker):
    poison = [b"{not json", b'{"text": "\xff\xfe"}', b"null", None, post("big", 0, "x" * MAX_RECORD_BYTES)]
    sent = [broker.producer.send(broker.topic, record, b"key", partition=0) for record in [*poison, *POSTS]]
    broker.wait_for(sent)
    rig = KafkaRig(client, broker)
    assert receipt(rig.drain()) == {"used": 300, "duplicate": 0, "skipped": 0, "rejected": 5, "late": 0}

    letters = list(read_dead_letters(broker, {}, broker.offsets(topic=broker.deployment.dead_letter_topic)))
    assert [record for _, record in letters] == poison
    assert [headers["offset"] for headers, _ in letters] == ["0", "1", "2", "3", "4"]
    for (headers, _), cause in zip(
        letters, ["JSON", "UTF-8", "not a post", "not a post", "limit"], strict=True
    ):
        assert cause in headers["reason"]
    assert next(rig.results.rejections()).place == f"{broker.topic}/0@0"
    assert (replay_dead_letters(broker), replay_dead_letters(broker)) == (5, 0)
    assert receipt(rig.drain())["rejected"] == 10


def test_a_dead_letter_too_large_for_its_topic_is_cut_short(client, broker):
    broker.deployment = msgspec.structs.replace(broker.deployment, dead_letter_topic=f"{broker.topic}.small")
    small = {"num_partitions": 1, "configs": {"max.message.bytes": "50000"}}
    broker.admin.create_topics({broker.deployment.dead_letter_topic: small}, wait_for_metadata=True)
    broker.send([b"x" * 100_000, *POSTS])
    assert receipt(KafkaRig(client, broker).drain())["used"] == 300
    [(headers, _)] = read_dead_letters(broker, {}, broker.offsets(topic=broker.deployment.dead_letter_topic))
    assert headers["truncated"] == "true"


def test_an_aborted_transaction_is_not_read_and_its_markers_are_passed(client, broker):
    producer = broker.open_producer(transactional_id=broker.topic)
    producer.init_transactions()
    for part, end in ((POSTS[:100], producer.commit_transaction), (POSTS[100:], producer.abort_transaction)):
        producer.begin_transaction()
        for record in part:
            producer.send(broker.topic, record, partition=0)
        producer.flush()
        end()
    producer.close()
    assert receipt(KafkaRig(client, broker).drain())["used"] == 100


def test_a_failed_batch_is_read_again_from_the_offset_that_redis_holds(client, broker):
    broker.send(POSTS)
    rig = KafkaRig(client, broker)
    [(attempt, lost)] = eventually(rig.poll)
    rig.reader.fail(lost.stretch.partition, attempt)
    assert mined(rig.drain()) == mined(embedded(POSTS))


def test_a_fast_producer_grows_the_lag_and_not_what_is_held(client, broker, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_BYTES", 20_000)
    monkeypatch.setattr(reading, "BATCH_RECORDS", 100)
    broker.send(records(3, 2000))
    rig, in_flight = KafkaRig(client, broker), []
    eventually(lambda: in_flight.extend(rig.poll()) or len(in_flight) == reading.IN_FLIGHT)
    assert not [batch for _ in range(20) for batch in rig.poll()]
    assert sum(len(lane.waiting) for lane in rig.reader._lanes.values()) < 500


def test_a_partition_that_runs_far_ahead_is_held_until_the_other_catches_up(client, broker, monkeypatch):
    monkeypatch.setattr(reading, "CROWDED_WINDOWS", 2)
    rig = KafkaRig(client, broker)

    def send(partition, part):
        broker.wait_for([broker.producer.send(broker.topic, record, partition=partition) for record in part])

    send(0, records(6, 50, seed=1)[:250])
    eventually(rig.pump)
    send(0, records(6, 50, seed=1)[250:])
    send(1, POSTS[:50])
    for _ in range(5):
        assert {raw.stretch.partition for _, raw in rig.poll()} <= {1}
    assert rig.reader._lanes[0].held


def test_records_that_kafka_dropped_unread_are_reported(client, broker):
    rig = KafkaRig(client, broker)
    sent = [broker.producer.send(broker.topic, record, partition=0) for record in POSTS[:100]]
    broker.wait_for(sent)
    eventually(rig.pump)
    rig.reader = TaskReader(rig.ledger, broker)
    broker.wait_for([broker.producer.send(broker.topic, record, partition=0) for record in POSTS[100:]])
    broker.admin.delete_records({TopicPartition(broker.topic, 0): 150})
    assert receipt(rig.drain())["used"] == 250
    assert "no longer holds offset 100" in rig.results.errors()[0].message


def test_a_task_with_a_start_does_not_read_what_came_long_before_it(client, broker):
    for record in POSTS:
        stamp = int((START + HOUR * POSTS.index(record) / 100) * 1000)
        broker.producer.send(broker.topic, record, partition=0, timestamp_ms=stamp)
    broker.producer.flush()
    results = KafkaRig(client, broker, start=START + 2 * HOUR).drain()
    assert set(results.posts()["id"]) == {json.loads(record)["id"] for record in POSTS[200:]}
    assert results.summary().read < 150


@pytest.mark.parametrize(("before", "restarts"), [(100, False), (200, False), (100, True)])
def test_a_topic_that_is_made_anew_is_read_from_its_start(client, broker, before, restarts):
    def send(part):
        with Broker(broker.deployment) as own:
            own.wait_for([own.producer.send(own.topic, record, partition=0) for record in part])

    send(POSTS[:before])
    rig = KafkaRig(client, broker)
    eventually(rig.pump)
    broker.admin.delete_topics([broker.topic])
    eventually(lambda: broker.topic not in broker.admin.list_topics())
    broker.create_topics(partitions=2)
    send(POSTS[before:])
    assert sum(lag(rig.ledger, broker.offsets()).values()) == 300 - before
    if restarts:
        rig.reader = TaskReader(rig.ledger, broker)
    assert receipt(rig.drain()) == {"used": 300, "duplicate": 0, "skipped": 0, "rejected": 0, "late": 0}
    assert mined(rig.results) == mined(embedded(POSTS))
    [error] = rig.results.errors()
    assert "read from its start" in error.message


def test_a_reader_makes_no_topic(broker):
    with closing(broker.open_consumer()) as consumer:
        consumer.assign([TopicPartition(absent := f"{broker.topic}.deleted", 0)])
        consumer.poll(1000)
    assert absent not in broker.admin.list_topics()


def test_topics_ask_for_no_setting_that_a_managed_kafka_may_refuse(broker):
    asked = []
    broker.admin.create_topics = lambda topics, **_: asked.extend(topics.values())
    broker.topic += ".new"
    broker.create_topics()
    assert asked == [{"num_partitions": 4}]


def test_dead_letters_shows_every_odd_record(client, cluster, tmp_path):
    site, odd = Site(tmp_path), [b"", None, b"\xff", b"{two\r\nlines", b"last"]
    with Broker(site.deployment) as broker:
        broker.create_topics(partitions=2)
        broker.wait_for([broker.producer.send(broker.topic, one, b"key", partition=0) for one in odd])
        KafkaRig(client, broker).drain()
        foreign = (site.deployment.dead_letter_topic, b"foreign", None, [("reason", b"\xff")])
        broker.wait_for([broker.producer.send(*foreign) for _ in range(2)])
    shown = [json.loads(line)["record"] for line in site("dead-letters").stdout.splitlines()]
    assert shown == ["", None, "\ufffd", "{two\r\nlines", "last", "foreign", "foreign"]
    lines = site("dead-letters", "--records", errors="replace").stdout.splitlines()
    assert lines == ["", "null", "\ufffd", "{two lines", "last", "foreign", "foreign"]


@pytest.mark.parametrize("body", [b"<message><text>Hello</text></message>", b'{"text": "Hello"}\n' * 2])
def test_the_retry_of_a_503_that_delivered_counts_once(client, broker, body, monkeypatch, wait):
    def lose_the_answer(self, *arguments):
        wait_for(self, *arguments)
        raise KafkaTimeoutError

    monkeypatch.setattr(gateway, "RETRY_SECONDS", 0)
    receiver, posts, wait_for = gateway.Gateway(broker.deployment), read_records(body), Broker.wait_for
    with monkeypatch.context() as patch:
        patch.setattr(Broker, "wait_for", lose_the_answer)
        for _ in range(2):
            with pytest.raises(ServiceError, match="may still deliver"):
                receiver.send(posts)
    wait(120)  # Into another window.
    receiver.send(posts)
    receiver.send(posts)  # Not a retry, but someone who says the same.
    receiver.close()
    counted = receipt(KafkaRig(client, broker, window_seconds=60).drain())
    assert (counted["used"], counted["duplicate"]) == (2 * len(posts), 2 * len(posts))


def test_a_quiet_partition_s_post_goes_at_once_and_the_next_waits_for_more(client, broker, monkeypatch):
    def send(record):
        broker.wait_for([broker.producer.send(broker.topic, record, partition=0)])

    monkeypatch.setattr(reading, "LINGER_SECONDS", 3600)
    rig = KafkaRig(client, broker)
    send(POSTS[0])
    eventually(rig.pump)
    send(POSTS[1])
    eventually(lambda: rig.poll() or rig.reader._lanes[0].waiting)
    assert not rig.poll() and rig.reader._lanes[0].waiting


def test_the_exporter_reaches_a_kafka_that_lacks_the_topic(cluster):
    collector = StreamCollector(msgspec.structs.replace(cluster.deployment, topic="absent"))
    eventually(lambda: [one.value for one in next(collector.collect()).samples] == [1, 1], 30)
