"""An edit that comes after its post has counted, in one process and through Redis. Records are made up."""

import json
import random

import polars as pl
import pytest

from tests.local.support import SETTINGS, assert_files_agree, batches, follow
from tests.stream.rig import Rig, embedded
from tests.support import HOUR, START, records
from topicstorm.local import pace
from topicstorm.local.run import Run
from topicstorm.sources.kafka import encode_deletions, encode_posts
from topicstorm.store.folder_writer import FolderWriter

POSTS = records(3, 100)
TEXTS = ["Zebrafinch", "Quagga okapi", "A far longer text than there was room for, at last &amp; #Final"]
LAST = ("A far longer text than there was room for, at last & #Final", ["final"])


def toot(version, at=HOUR - 60):
    status = {"id": "7", "created_at": START + at, "account": {"acct": "ana"}, "content": TEXTS[version]}
    status["edited_at"] = f"2024-01-01T01:0{version}:00Z" if version else None
    return json.dumps({"event": "status.update" if version else "update", "payload": status}).encode()


def tweet(version, at=HOUR - 60):
    """Each version has its own id and time. The later ones are in the next window."""
    ids = ["7", "8", "9"][: version + 1]
    post = {"id": ids[-1], "created_at": START + at + 100 * version, "text": TEXTS[version]}
    return json.dumps({"data": post | {"author_id": "ana", "edit_history_tweet_ids": ids}}).encode()


def in_a_folder(parts, tmp_path, _):
    with FolderWriter(tmp_path, live=True) as writer:
        Run(SETTINGS, [writer]).follow(batch for part in parts for batch in batches(part))
    return checked(writer.results)


def in_runs_in_turn(parts, tmp_path, _):
    for part in parts:
        with FolderWriter(tmp_path, resume=True) as writer:
            Run(SETTINGS, [writer]).work_through(batches(part))
    return checked(writer.results)


def checked(results):
    assert_files_agree(results.path)
    assert not results.deleted()
    assert f'"text":"{TEXTS[0]}' not in "".join(path.read_text() for path in results.path.glob("*.jsonl"))
    return results


def through_redis(parts, _, client):
    rig = Rig(client, partitions=1)
    for part in parts:
        rig.produce(part)
        rig.read_all()
    before = rig.finish().posts()
    list(rig.reporter.upkeep.sweep(rig.ledger.view()))
    client.delete(rig.ledger.keys.deleted)
    assert rig.results.posts().equals(before)  # What the marks showed is now stored.
    return rig.results


def through_produce(parts, _, client):
    sent = ([*encode_posts(one.posts), *encode_deletions(one.deletions)] for p in parts for one in batches(p))
    return through_redis(sent, _, client)


def anas(results):
    return results.posts().filter(pl.col("id").is_in(["7", "8", "9"])).select("id", "text", "hashtags").rows()


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    monkeypatch.setattr(pace.Pace, "is_due", lambda _: True)


@pytest.mark.parametrize("run", [in_a_folder, in_runs_in_turn, through_redis, through_produce])
@pytest.mark.parametrize(("write", "id"), [(toot, "7"), (tweet, "9")])
def test_a_post_that_is_edited_while_its_window_is_open_and_after_it_closed(run, write, id, tmp_path, client):
    parts = [[*POSTS[:100], write(0)], [write(1)], POSTS[100:250], [write(2)], POSTS[250:]]
    results = run(parts, tmp_path, client)
    assert anas(results) == [(id, *LAST)]
    assert [window.posts for window in results.windows()] == [101, 100, 100]
    assert (results.summary().used, results.summary().late) == (301, 0)


@pytest.mark.parametrize("run", [in_a_folder, in_runs_in_turn, through_redis])
@pytest.mark.parametrize("write", [toot, tweet])
def test_an_open_window_is_mined_with_the_new_text(run, write, tmp_path, client):
    edited = run([[*POSTS[:99], write(0, 0)], [write(1, 0)], POSTS[99:]], tmp_path, client)
    direct = embedded([*POSTS, write(1, 0)])
    assert [[(t.words, t.posts) for t in window.topics] for window in edited.windows()] == [
        [(t.words, t.posts) for t in window.topics] for window in direct.windows()
    ]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("write", "id"), [(toot, "7"), (tweet, "9")])
def test_versions_in_any_order_and_number_count_once(seed, write, id, client):
    """Partitions overtake one another, records are sent again, and a stream may begin after the post."""
    rng = random.Random(seed)
    versions = rng.sample([2, *rng.choices(range(3), k=seed)], k=seed + 1)
    results = through_redis([POSTS[:50], *([write(version, 0)] for version in versions)], None, client)
    assert anas(results) == [(id, *LAST)] and results.summary().used == 51


@pytest.mark.parametrize("run", [in_a_folder, through_redis])
@pytest.mark.parametrize(("write", "id"), [(toot, "7"), (tweet, "8")])
def test_an_edited_post_can_still_be_deleted(run, write, id, tmp_path, client):
    parts = [[*POSTS[:99], write(0)], POSTS[99:], [write(1)], encode_deletions([id]), [write(1)]]
    assert [row[:2] for row in anas(run(parts, tmp_path, client))] == [(id, None)]


def test_a_kill_before_an_edit_is_written_loses_nothing(tmp_path, monkeypatch):
    follow(tmp_path, [*POSTS[:99], toot(0), *POSTS[99:250]])
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(FolderWriter, "_apply_edits", lambda *_: 1 / 0)
        follow(tmp_path, [toot(2)])
    assert anas(checked(follow(tmp_path, POSTS[250:]))) == [("7", *LAST)]
