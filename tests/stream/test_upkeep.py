"""Deletions are erased, and steering reaches the stages."""

import json
from datetime import UTC, datetime

import pytest

from tests.sources.test_revisions import conversation, skeet, tweet
from tests.stream.rig import Rig, embedded
from tests.support import HOUR, START, mined, post, records
from topicstorm.engine.steering import Action
from topicstorm.posts import unpack_posts
from topicstorm.sources.kafka import encode_deletions
from topicstorm.store.packing import batches_of
from topicstorm.store.tasks import Tasks
from topicstorm.stream.ledger.outbox import RedisOutbox


def test_a_trickle_of_tiny_batches_is_packed_together(client):
    rig = Rig(client, partitions=1)
    rig.produce(records(1, 100))
    rig.read_all(size=1)
    assert client.llen(rig.ledger.keys.inbox(START)) < 16
    assert mined(rig.finish()) == mined(embedded(records(1, 100)))


def test_a_deletion_hides_the_text_at_once_and_a_sweep_erases_it(client):
    rig = Rig(client, partitions=1)
    rig.produce(records(4, 100)[:150])
    rig.read_all()
    [before] = rig.results.windows()
    example, waiting = before.topics[0].examples[0].id, json.loads(records(4, 100)[120])["id"]
    rig.produce(encode_deletions([example, waiting]))
    rig.read(0)

    def assert_hidden():
        posts = rig.results.posts()
        assert set(posts.filter(posts["text"].is_null())["id"]) == {example, waiting}
        [topic, *_] = rig.results.windows()[0].topics
        assert topic.examples == before.topics[0].examples[1:]
        assert (topic.words, topic.posts) == (before.topics[0].words, before.topics[0].posts)

    assert_hidden()
    rig.produce(records(4, 100)[150:])
    rig.finish()
    list(rig.reporter.upkeep.sweep(rig.ledger.view()))
    assert not rig.results.deleted()
    assert_hidden()


@pytest.mark.parametrize("write", [skeet, tweet])
def test_a_deleted_accounts_posts_are_erased_from_closed_and_provisional_windows(client, write):
    rig = Rig(client, partitions=1)
    rig.produce([json.dumps(record).encode() for record in conversation(write)])
    assert "~~~" in str(rig.finish().windows())
    rig.produce(encode_deletions(["account:did:plc:a", "account:ana"]))
    rig.read(0)
    assert rig.results.posts()["text"].count() == 120
    list(rig.reporter.upkeep.sweep(rig.ledger.view()))
    client.delete(rig.ledger.keys.deleted)
    assert rig.results.posts()["text"].count() == 120
    assert "~~~" not in str(rig.results.windows())


def test_a_sweep_erases_a_deleted_text_from_a_provisional_window_too(client):
    rig, secret = Rig(client, partitions=1), "Axolotl terrarium for sale"
    rig.produce([post("regretted", 5, secret), *records(2, 100)[:80]])
    rig.finish()
    rig.produce(encode_deletions(["regretted"]))
    rig.read(0)
    list(rig.reporter.upkeep.sweep(rig.ledger.view()))
    keys = rig.ledger.keys
    packed = [*client.lrange(keys.inbox(START), 0, -1), client.hget(keys.model(START), "sample")]
    for posts in map(unpack_posts, [*packed, *batches_of(client.hgetall(keys.posts(START)))]):
        assert len(posts) and secret not in posts["text"].to_list()
    rig.produce(records(2, 100)[80:])
    results = rig.finish()
    assert [window.posts for window in results.windows()] == [101, 100]
    assert results.posts().filter(id="regretted")["text"].to_list() == [None]


def test_a_window_that_is_reported_twice_sends_each_alert_once(client):
    rig = Rig(client, partitions=1)
    rig.reporter._courier.nudge = lambda: None
    RedisOutbox(client, "default").address("http://127.0.0.1/never-called")
    for first in range(0, 1200, 300):
        rig.produce(records(4, 300)[first : first + 300])
        rig.finish()
    alerts = [json.loads(alert)["id"] for alert in client.lrange(rig.ledger.keys.outbox, 0, -1)]
    assert alerts and len(alerts) == len(set(alerts))


def test_a_hidden_story_raises_no_alert(client):
    def alerted(name, hidden=None):
        rig = Rig(client, name, partitions=1)
        rig.reporter._courier.nudge = lambda: None
        RedisOutbox(client, name).address("http://127.0.0.1/never-called")
        if hidden:
            rig.results.steer(Action(kind="hide", target=hidden, at=datetime.now(UTC)))
        rig.produce(records(4, 300))
        rig.finish()
        return [json.loads(alert)["topic"] for alert in client.lrange(rig.ledger.keys.outbox, 0, -1)]

    first, *others = alerted("plain")
    assert alerted("steered", first) == [topic for topic in others if topic != first]


def test_a_mute_is_stored_with_the_first_window_that_it_affects(client):
    rig = Rig(client, partitions=1)
    rig.produce(records(2, 300))
    rig.read_all()
    word = rig.results.windows()[0].topics[0].words[0]

    def is_shown(window):
        return any(word in topic.words for topic in window.topics)

    rig.results.steer(Action(kind="mute", target=word, at=datetime.now(UTC)))
    first, second = rig.finish().windows()
    assert (first.muted, second.muted) == ([], [word])
    assert is_shown(embedded(records(2, 300)).windows()[1])
    assert not is_shown(second)


@pytest.mark.parametrize(("undone", "expected"), [(False, {"pets"}), (True, set())])
def test_a_correction_teaches_the_classifier_until_it_is_undone(client, undone, expected):
    rig, text = Rig(client, partitions=1), "Axolotl terrarium gecko iguana"
    rig.produce([post("first", 0, text), *records(1, 100)])
    rig.finish()
    rig.results.steer(
        Action(kind="correct", target="first", value="pets", window=START, at=datetime.now(UTC))
    )
    rig.committers[1].publish()
    if undone:
        rig.results.undo(0)
        rig.committers[1].publish()
    rig.produce([post("second", HOUR, text)])
    assert set(rig.finish().posts().filter(id="second")["class"]) & {"pets"} == expected


def test_deleting_a_task_purges_it_alone_and_its_steps_write_no_more(client):
    doomed, other = Rig(client, "news"), Rig(client, "news.local")
    for rig in (doomed, other):
        rig.produce(records(2, 100))
        rig.read(0, 50)
    stale = doomed.batch(0, 50)
    Tasks(client).delete("news")
    assert not client.keys("topicstorm:task:news:*")
    assert not Rig(client, "news").committers[0].commit(stale)
    assert mined(other.finish()) == mined(embedded(records(2, 100)))
