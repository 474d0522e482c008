"""State is bounded, deletions are erased, and steering reaches the stages."""

import json
from datetime import UTC, datetime

import pytest

from tests.stream.rig import Rig, embedded
from tests.support import HOUR, START, mined, post, records
from topicstorm.engine.steering import Action
from topicstorm.posts import unpack_posts
from topicstorm.sources.kafka import encode_deletions
from topicstorm.store.base import copy_results
from topicstorm.store.folder import FolderWriter
from topicstorm.store.tasks import Tasks


def test_the_earliest_closed_posts_go_first_topics_last_longer_and_export_says_so(client, tmp_path):
    rig = Rig(client, partitions=1, keep_posts_mb=0.1, keep_windows=8)
    rig.produce(records(12, 200))
    rig.finish(size=200)
    rig.produce([post("ancient", -1000 * HOUR)])
    results = rig.finish()
    assert rig.closed() == list(range(4, 12))
    kept = [len(results.posts(window.start)) for window in results.windows()]
    assert kept == sorted(kept)
    assert (kept[0], kept[-1]) == (0, 200)
    assert sum(map(int, client.hvals(rig.ledger.keys.kept_bytes))) < 110_000
    assert "ancient" in results.posts()["id"]
    with FolderWriter(tmp_path) as writer:
        copy_results(results, writer)
    assert f"{2400 - sum(kept):,} of the 2,401 posts are missing" in writer.results.summary().notes[0]


def test_a_window_over_the_budget_keeps_one_sample_however_it_is_batched(client):
    found = []
    for size in (40, 3000):
        rig = Rig(client, f"size{size}", keep_posts_mb=0.3)
        rig.produce(records(1, 3000))
        rig.read_all(size)
        held = sum(len(unpack_posts(batch)) for batch in client.lrange(rig.ledger.keys.inbox(START), 0, -1))
        assert size == 3000 or held < 1200
        found.append(mined(rig.finish()))
    assert found[0] == found[1]
    [window], posts = found[0]
    assert (window["posts"], window["sampled"]) == (3000, len(posts) / 3000)
    assert window["sampled"] < 0.3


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
    list(rig.reporter.sweep(rig.ledger.view()))
    assert not rig.results.deleted()
    assert_hidden()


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
