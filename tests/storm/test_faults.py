"""The fault suite: 120,000 posts through 2 workers and 4 partitions, disturbed in mid-stream.

`make test` runs the quick cases, and `make faults` all of them, printing how long each recovery took.
"""

import os
import signal
import time
from itertools import count

import pytest
from redis import RedisError

import topicstorm
from tests.cluster.fixtures import eventually
from tests.support import mined, receipt, records, write_lines
from topicstorm.cli.options import RedisOptions
from topicstorm.cli.results import task_in_redis
from topicstorm.sources.kafka import Broker
from topicstorm.store.redis import RedisResults
from topicstorm.store.tasks import Tasks
from topicstorm.storm import nimbus

WINDOWS = 6
POSTS = records(WINDOWS, 20_000)
BOLTS = ["Clean", "Hashtags", "Classify", "Window", "Mine", "Assign", "Evolve"]
COMPONENTS = ["KafkaSpout", *(f"{name}Bolt" for name in BOLTS)]
task_numbers = count()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("input") / "posts.jsonl", POSTS)


@pytest.fixture(scope="module")
def undisturbed(source):
    results = topicstorm.run(source, window="1h")
    return receipt(results), mined(results), results.summary().classes


@pytest.fixture(scope="module")
def site(make_site, source):
    site = make_site()
    site("produce", source)
    return site


class Stream:
    """A new task, which reads the site's topic from its start."""

    def __init__(self, site, *options, workers=2):
        self.site, self.name = site, f"fault{next(task_numbers)}"
        if (running := nimbus.describe(site.deployment)) and running.workers != workers:
            site("kill")
        site("submit", "--workers", workers, "--window", "1h", "--name", self.name, *options)
        self.results = RedisResults(site.deployment.open_redis(), self.name)

    def progress(self):
        try:
            return self.results.summary().used, len(self.results.windows())
        except RedisError:
            return 0, 0

    def assert_undisturbed(self, undisturbed):
        source = RedisOptions(config=self.site.config)
        results = task_in_redis(source, self.name, wait=True).snapshot()
        Tasks(self.results.client).delete(self.name)
        expected_receipt, expected, figures = undisturbed
        assert receipt(results) == expected_receipt
        assert mined(results) == expected
        found = results.summary().classes
        assert found.labelled == figures.labelled
        assert sum(found.volumes.values()) + found.unclassified == len(POSTS)
        assert found.accuracy == pytest.approx(figures.accuracy, abs=0.01)


def kill_component(name):
    return lambda cluster, site: os.kill(cluster.component_pids()[name][0], signal.SIGKILL)


def kill_worker(cluster, site):
    os.kill(cluster.worker_pids()[0], signal.SIGKILL)


def restart(service):
    def fault(cluster, site):
        cluster.kill(service)
        time.sleep(3)
        cluster.start(service)

    return fault


def lose_redis_s_latest_writes(cluster, site):
    [log] = (cluster.home / "redis").rglob("*.incr.aof")
    size = log.stat().st_size
    eventually(lambda: not log.exists() or log.stat().st_size > size + 5_000_000)
    cluster.kill("redis")
    log = max((cluster.home / "redis").rglob("*.incr.aof"), key=lambda path: path.stat().st_mtime)
    os.truncate(log, max(log.stat().st_size - 4_000_000, 0))
    cluster.start("redis")


def stall_redis(cluster, site):
    os.kill(cluster.pid("redis"), signal.SIGSTOP)
    time.sleep(35)  # Past every timeout of a tuple, a connection and a heartbeat.
    os.kill(cluster.pid("redis"), signal.SIGCONT)


def fill_redis(cluster, site):
    client = site.deployment.open_redis()
    client.config_set("maxmemory", 1_000_000)
    time.sleep(10)
    client.config_set("maxmemory", 0)


def rebalance(cluster, site):
    nimbus.rebalance(site.deployment, 3)


def submit_again(cluster, site):
    site("kill")
    site("submit", "--workers", 3, "--no-task")


QUICK = {"ClassifyBolt": kill_component("ClassifyBolt"), "redis-loses-writes": lose_redis_s_latest_writes}
SLOW = {name: kill_component(name) for name in COMPONENTS if name not in QUICK} | {
    "worker": kill_worker,
    "nimbus": restart("nimbus"),
    "redis": restart("redis"),
    "kafka": restart("kafka"),
    "redis-stalls": stall_redis,
    "redis-full": fill_redis,
    "rebalance": rebalance,
    "submit-again": submit_again,
}


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)])
def test_a_fault_in_mid_stream_changes_nothing(name, cluster, site, undisturbed):
    stream = Stream(site)
    eventually(lambda: stream.progress()[0] > 30_000)
    assert stream.progress()[0] < len(POSTS), "the stream ended before the fault"
    (QUICK | SLOW)[name](cluster, site)
    ended_at = time.monotonic()
    eventually(lambda: stream.progress() >= (len(POSTS), WINDOWS - 1), 240)
    print(f"\n{name}: the stream was finished {time.monotonic() - ended_at:.0f} s after the fault")
    stream.assert_undisturbed(undisturbed)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 8])  # The faults run on 2 and 3.
def test_any_number_of_workers_gives_the_same_topics(workers, site, undisturbed):
    Stream(site, workers=workers).assert_undisturbed(undisturbed)


@pytest.mark.slow
def test_a_partition_added_in_mid_stream_is_read(make_site, site, undisturbed, tmp_path):
    site("kill")
    grown = make_site()
    grown("produce", write_lines(tmp_path / "first.jsonl", POSTS[:30_000]))
    stream = Stream(grown)
    eventually(lambda: stream.progress()[0])
    with Broker(grown.deployment) as broker:
        broker.admin.create_partitions({broker.topic: 5})
        grown("produce", write_lines(tmp_path / "second.jsonl", POSTS[30_000:]))
        assert broker.offsets()[4]
    stream.assert_undisturbed(undisturbed)
    grown("kill")


SLOW_MINER = """
import time
from topicstorm.mining import lda

def mine(*arguments, waits=[65]):
    time.sleep(waits.pop() if waits else 0)
    return lda.mine(*arguments)
"""


@pytest.mark.slow
def test_a_window_that_takes_longer_to_mine_than_storm_waits_restarts_nothing(
    cluster, make_site, site, source, undisturbed, tmp_path, monkeypatch
):
    (tmp_path / "slow.py").write_text(SLOW_MINER)
    (metadata := tmp_path / "slow-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: slow\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[topicstorm.miners]\nslow = slow:mine\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    site("kill")
    patient = make_site(
        {"topology.environment": {"PYTHONPATH": str(tmp_path)}, "topology.subprocess.timeout.secs": 45}
    )
    patient("produce", source)
    stream = Stream(patient, "--miner", "slow")
    assert eventually(lambda: (now := stream.progress())[0] == len(POSTS) and now) == (len(POSTS), 0)
    [miner] = cluster.component_pids()["MineBolt"]
    stream.assert_undisturbed(undisturbed)
    assert cluster.component_pids()["MineBolt"] == [miner]
    patient("kill")
