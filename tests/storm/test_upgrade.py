"""A topology that release 0.1.0 submitted, upgraded in mid-stream by the steps in CHANGELOG.md."""

import json
import subprocess

import pytest

from tests.cluster.fixtures import eventually
from tests.storm.installs import CHECKOUT, environment, install
from tests.support import COMMAND, receipt, records, write_lines
from topicstorm import open_results
from topicstorm.ops.environments import find_deployment
from topicstorm.store.redis import RedisResults
from topicstorm.storm import nimbus

RELEASE = "d00dcd3"
POSTS = records(10, 2000)


@pytest.fixture
def released(tmp_path):
    source = subprocess.run(["git", "-C", CHECKOUT, "archive", RELEASE], capture_output=True)
    if source.returncode:
        pytest.skip(f"this checkout's history lacks {RELEASE}")
    (folder := tmp_path / "released").mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=source.stdout, check=True)
    return folder


@pytest.mark.slow
def test_an_upgrade_in_mid_stream_loses_nothing_and_keeps_the_topic_ids(cluster, released, tmp_path, request):
    virtualenv, local = tmp_path / "opt" / "topicstorm", cluster.deployment
    names = {"topic": "upgrade", "dead_letter_topic": "upgrade.rejected", "topology_name": "upgrade"}
    servers = {"kafka_servers": local.kafka_servers, "redis_url": local.redis_url}
    (config := tmp_path / "config.json").write_text(
        json.dumps(environment(virtualenv, local.nimbus, names | servers))
    )
    request.addfinalizer(lambda: nimbus.kill(find_deployment(config)))
    program, stored = install(released, virtualenv), RedisResults(local.open_redis(), "upgrade")

    def command(*arguments):
        subprocess.run([program, *map(str, arguments)], cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)

    command("submit", "--window", "1h", "--name", "upgrade")
    command("produce", write_lines(tmp_path / "first.jsonl", POSTS[:7000]))
    eventually(lambda: len(stored.windows()) >= 3, 180)
    rest = write_lines(tmp_path / "rest.jsonl", POSTS[7000:])
    with subprocess.Popen([COMMAND, "produce", rest, "--rate", "400"], cwd=tmp_path) as producer:
        eventually(lambda: stored.summary().used > 8100)
        command("kill")
        eventually(lambda: not cluster.worker_pids())
        before, summary = stored.windows(), stored.summary()
        assert summary.used < len(POSTS) and summary.open_windows, "the stream ended before the upgrade"
        assert not any(window.themes for window in before), "release 0.1.0 did not mine these"
        install(CHECKOUT, virtualenv)
        command("submit", "--no-task")
    assert producer.returncode == 0
    command("export", "--out", "out", "--wait", "--name", "upgrade")

    results = open_results(tmp_path / "out")
    windows, posts = results.windows(), results.posts()
    assert receipt(results) == {"used": len(POSTS), "duplicate": 0, "skipped": 0, "rejected": 0, "late": 0}
    assert sorted(posts["id"]) == sorted(json.loads(post)["id"] for post in POSTS)
    assert [window.posts for window in windows] == [2000] * 10
    assert windows[: len(before)] == before
    assert all(window.assigned > 1000 for window in windows)
    # The generated stories come and go, and each leads with its hashtag.
    earlier, later = (
        {topic.name.partition(",")[0]: topic.topic for topic in window.topics}
        for window in windows[len(before) - 1 : len(before) + 1]
    )
    assert len(lasting := earlier.keys() & later.keys()) >= 3
    assert all(earlier[story] == later[story] for story in lasting)
    assert results.summary().classes.labelled == sum("label" in json.loads(post) for post in POSTS)
    assert stored.errors() == []
