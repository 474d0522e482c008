"""A task's state, and what the commands and the exporter say of a stream."""

import json
import socket
import time
from types import SimpleNamespace

import pytest
from kafka.errors import KafkaTimeoutError

from tests.stream.rig import Rig
from tests.support import HOUR, START, receipt, records
from topicstorm.core.deployment import Deployment
from topicstorm.core.errors import ServiceError
from topicstorm.settings import Task
from topicstorm.sources.kafka import Offsets
from topicstorm.sources.records import parse_records
from topicstorm.store.tasks import Tasks
from topicstorm.stream import condition, metrics, producing
from topicstorm.stream.condition import Backlog, Failures, diagnose, failure, require_same_topic
from topicstorm.stream.ledger.closings import Closings
from topicstorm.stream.ledger.heartbeats import EVERY_TASK, Heartbeat, Heartbeats

PROCESSES = ["mine 2", "spout 1"]


@pytest.fixture
def deployment(redis_url):
    """Its Kafka takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        yield Deployment(kafka_servers=f"127.0.0.1:{silent.getsockname()[1]}", redis_url=redis_url)


@pytest.fixture
def rig(client, deployment):
    Tasks(client).create(Task(window_seconds=HOUR), topology=deployment.topology_name)
    return Rig(client)


@pytest.fixture
def beat(client, deployment):
    def beat(*processes, run="first", troubles=None, **more):
        for process in processes or PROCESSES:
            one = Heartbeat(process=process, processes=PROCESSES, run=run, troubles=troubles or {}, **more)
            Heartbeats(client, deployment.topology_name).add(one)

    return beat


@pytest.fixture
def later(monkeypatch):
    """Moves Redis's clock and the monotonic one on by some seconds."""
    skipped, now, monotonic = [], Heartbeats.now, time.monotonic
    monkeypatch.setattr(Heartbeats, "now", lambda self: now(self) + sum(skipped))
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + sum(skipped))
    return skipped.append


def test_a_task_runs_only_while_every_process_is_heard_from(rig, beat, later, deployment):
    assert diagnose(rig.ledger).state == "down"
    beat()
    assert diagnose(rig.ledger).state == "not started"
    rig.produce(records(2, 100))
    rig.finish()
    assert diagnose(rig.ledger).state == "running"
    later(20)
    assert diagnose(rig.ledger).state == "down"
    beat("spout 1")
    assert (diagnose(rig.ledger).state, "mine 2" in diagnose(rig.ledger).cause) == ("stalled", True)

    Heartbeats(rig.client, deployment.topology_name).mark_killed()
    beat()
    assert diagnose(rig.ledger).state == "down"
    beat(run="second")
    assert diagnose(rig.ledger).state == "running"
    Tasks(rig.client).stop(rig.name)
    later(20)
    assert diagnose(rig.ledger).state == "stopped"


def test_a_failure_shows_on_its_own_task_until_that_step_works(rig, beat, deployment):
    def state():
        beat(troubles=failures.current())
        return diagnose(rig.ledger)

    failures, broken = Failures(), failure(deployment, "clean", KeyError("oops"))
    failures.add("another", 0, broken)
    assert state().state == "not started"
    failures.add(rig.name, 0, broken)
    failures.clear(rig.name, 1)
    assert state() == broken
    failures.clear(rig.name, 0)
    failures.add(EVERY_TASK, None, failure(deployment, "spout", KafkaTimeoutError()))
    assert f"cannot use Kafka at {deployment.kafka_servers}" in state().cause


def test_a_full_redis_is_named_and_not_the_workers_that_it_silences(rig):
    rig.client.config_set("maxmemory", 1)
    assert diagnose(rig.ledger).cause == "Redis is full."


def test_a_window_that_waits_long_for_its_topics_makes_a_task_behind(rig, beat, wait):
    beat()
    rig.produce(records(2, 100))
    assert rig.read(0) and rig.read(1)
    Closings(rig.ledger).close(rig.ledger.view(), [START], None)
    wait(700)
    assert diagnose(rig.ledger).state == "behind"
    rig.finish()
    rig.produce(records(2, 100, start=START + 2 * HOUR))
    rig.finish()
    wait(700)
    assert diagnose(rig.ledger).state == "running"


@pytest.mark.parametrize(
    ("offset", "end", "held", "state"),
    [
        (lambda t: 0, lambda t: 0, (), None),
        (lambda t: 0, lambda t: t > 90, (), None),  # A post after a long quiet.
        (lambda t: t, lambda t: t + 5, (), None),  # Never at the end, and never far from it.
        (lambda t: t, lambda t: 1000, (), "behind"),
        (lambda t: 0, lambda t: 1000, (0,), "behind"),
        (lambda t: 5, lambda t: 6, (), "stalled"),
    ],
)
def test_lag_is_judged_by_how_long_records_wait_in_any_partition(later, offset, end, held, state):
    backlog = Backlog()
    for second in range(100):
        backlog.note({0: offset(second), 1: second}, {0: end(second), 1: second + 1}, held)
        later(1)
    assert (backlog.trouble and backlog.trouble.state) == state


def test_a_topology_that_is_silent_or_reads_another_topic_is_refused(client, deployment, beat, monkeypatch):
    beat(topic_id="one")
    require_same_topic(client, deployment, Offsets({}, "one"))
    with pytest.raises(ServiceError, match="another topic"):
        require_same_topic(client, deployment, Offsets({}, "other"))
    monkeypatch.setattr(condition, "START_SECONDS", 0.2)
    with pytest.raises(ServiceError, match="No worker"):
        condition.wait_for_workers(client, deployment.topology_name)


def test_a_scrape_does_not_wait_for_a_silent_kafka(rig, deployment, monkeypatch):
    monkeypatch.setattr(metrics, "KAFKA_SECONDS", 0.1)
    collector = metrics.StreamCollector(deployment)
    found = {family.name: family.samples for family in collector.collect()}
    assert not collector._kafka._asked.done()
    assert {one.labels["service"]: one.value for one in found["topicstorm_reachable"]} == {
        "kafka": 0,
        "redis": 1,
    }
    assert found["topicstorm_task_state"][0].labels["state"] == "down"
    assert found["topicstorm_task_trouble"][0].labels["remedy"] == diagnose(rig.ledger).remedy


def test_a_producer_hears_of_windows_that_another_closes_while_it_sends(rig, deployment, monkeypatch):
    monkeypatch.setattr(producing, "LOOK_SECONDS", 0)
    monkeypatch.setattr(producing, "STRETCH_POSTS", 100)
    warned, ours = [], parse_records(records(1, 300), str).posts
    counter, other = (producing.LateCounter(deployment, warned.append) for _ in range(2))
    stretches = producing.send_posts(SimpleNamespace(send=rig.produce), [ours], late=counter)
    next(stretches)
    rig.produce(records(2, 200, start=START + HOUR, seed=1))
    rig.finish()
    assert not warned
    next(stretches)
    assert warned == [rig.name]
    next(stretches)
    assert receipt(rig.finish())["late"] == 200
    assert (warned, counter.totals(), other.totals()) == (
        [rig.name],
        {rig.name: (200, 200)},
        {rig.name: (0, 200)},
    )


def test_waiting_gives_posts_with_no_times_their_topics_in_a_window_that_more_can_join(client):
    untimed = [json.dumps({"text": json.loads(record)["text"]}).encode() for record in records(1, 600)]
    rig = Rig(client, window_seconds=HOUR * 24 * 365)
    for part, total in ((untimed[:500], 500), (untimed[500:], 600)):
        rig.produce(part)
        [window] = rig.finish().windows()
        assert (window.posts, window.partial) == (total, True)
        assert window.assigned > total / 2
