"""What release 0.1.0 stored opens whole. Each archive holds the store, and what that release read from it."""

import json
import tarfile
from collections import Counter
from pathlib import Path

import msgspec
import pytest
from redis import Redis

from tests.stream.rig import Rig
from tests.support import receipt
from topicstorm import open_results
from topicstorm.brief.compose import compose_brief
from topicstorm.store.redis import RedisResults


def unpacked(name, folder):
    """It holds as_read.json, the records `read.jsonl` and `unread.jsonl`, and the store."""
    with tarfile.open(Path(__file__).with_name("1") / f"{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def assert_holds(found, stored, place="results"):
    """A later release may add fields."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(found[name], value, f"{place}.{name}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), place
        for index, value in enumerate(stored):
            assert_holds(found[index], value, f"{place}[{index}]")
    else:
        assert found == stored, place


def assert_whole(results, folder):
    found = {
        "summary": results.summary(),
        "windows": results.windows(),
        "posts": results.posts().sort("id").to_dicts(),
        "rejections": list(results.rejections()),
        "steering": results.steering(),
    }
    stored = json.loads((folder / "as_read.json").read_bytes())
    del stored["summary"]["format"], stored["summary"]["revision"]
    assert_holds(json.loads(msgspec.json.encode(found)), stored)
    assert compose_brief(results).posts == sum(window["posts"] for window in stored["windows"])


@pytest.fixture
def client(redis_url, tmp_path):
    client = Redis.from_url(redis_url)
    for command in msgspec.msgpack.decode((unpacked("redis", tmp_path) / "redis.msgpack").read_bytes()):
        client.execute_command(*command)
    return client


@pytest.mark.parametrize("name", ["folder", "live"])
def test_a_folder_opens_whole(name, tmp_path):
    assert_whole(open_results(unpacked(name, tmp_path) / "results"), tmp_path)


def test_a_task_in_redis_opens_whole(client, tmp_path):
    assert_whole(RedisResults(client), tmp_path)


@pytest.mark.parametrize("slice_batches", [1, 16])
def test_a_task_in_mid_stream_goes_on_with_its_topic_ids_and_its_classifier(
    client, tmp_path, monkeypatch, slice_batches
):
    # A large window is read in slices, of which some are the earlier release's and some this one's.
    monkeypatch.setattr("topicstorm.stream.mining.SLICE_BATCHES", slice_batches)
    monkeypatch.setattr("topicstorm.stream.mining.SMALL_SLICE_POSTS", 1 if slice_batches == 1 else 8000)
    rig = Rig(client, partitions=1)
    read, unread = ((tmp_path / f"{name}.jsonl").read_bytes().splitlines() for name in ("read", "unread"))
    before, labelled = rig.results.windows(), rig.results.summary().classes.labelled
    rig.produce([*read, *read[-20:], *unread])
    results = rig.finish(size=100)

    assert receipt(results) == {"used": 1051, "duplicate": 30, "skipped": 1, "rejected": 1, "late": 1}
    windows = results.windows()
    assert [window.posts for window in windows] == [150] * 7
    assert windows[:2] == before
    assert results.summary().classes.labelled == labelled + sum(b'"label"' in line for line in unread)

    def topic_of(hashtag, window):
        posts = results.posts(window.start).explode("hashtags", empty_as_null=True).filter(hashtags=hashtag)
        return Counter(posts["topic"].drop_nulls()).most_common(1)[0][0]

    for hashtag in ("railstrike", "mayorvote"):  # These two stories run through every window.
        assert len({topic_of(hashtag, window) for window in windows}) == 1
