"""Nine machines, set up as docs/deployment.md says, which are lost and cut off in mid-stream."""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice

import pytest
from redis import RedisError

from tests.cluster.fixtures import eventually
from tests.storm.hosts import ADDRESS, BROKERS, NIMBUSES, REDISES, SUPERVISORS, addresses, wired_hosts
from tests.storm.installs import CHECKOUT, environment, install
from tests.support import HOUR, START, mined, receipt, write_lines
from topicstorm import open_results, run
from topicstorm.sources.generated import generate_posts
from topicstorm.store.redis import RedisResults

WINDOW_POSTS, POSTS_A_SECOND = 1000, 80
RECOVERY_SECONDS = 300


def start_servers(hosts, pool):
    brokers = pool.map(hosts.start_kafka, BROKERS)
    hosts.start_zookeeper("master")
    hosts.start_storm("master", "nimbus")
    hosts.start_redis("redis1")
    hosts.start_redis("redis2", f"replicaof {ADDRESS['redis1']} 6379")
    for host in BROKERS:
        hosts.start_sentinel(host)
    log = hosts.folder / "master" / "logs" / "nimbus.log"
    eventually(lambda: "Accepting leadership" in log.read_text(errors="replace"), 180)
    hosts.start_storm(NIMBUSES[1], "nimbus")
    for host in SUPERVISORS:
        hosts.start_storm(host, "supervisor")
    list(brokers)


class Desk:
    """Where the user's commands run. What they say is in desk.log."""

    def __init__(self, hosts, program):
        self._start, self._folder = hosts.on("desk", program), hosts.folder

    def start(self, *arguments, **options):
        with (self._folder / "desk.log").open("a") as log:
            command = [*self._start, *arguments]
            return subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log, **options)

    def __call__(self, *arguments):
        """Whether it succeeded."""
        return self.start(*arguments).wait() == 0


@contextmanager
def streaming(desk):
    """Gives the posts so far of a stream that goes on, at a steady rate, for as long as the block does."""
    sent, is_over, posts = [], threading.Event(), generate_posts(WINDOW_POSTS, HOUR, START, 0)

    def feed():
        while not is_over.wait(0.25):
            sent.extend(lines := list(islice(posts, POSTS_A_SECOND // 4)))
            producer.stdin.write(b"".join(line + b"\n" for line in lines))
            producer.stdin.flush()

    with desk.start("produce", "-", "--follow", stdin=subprocess.PIPE) as producer:
        (feeder := threading.Thread(target=feed)).start()
        try:
            yield sent
        except BaseException:
            producer.kill()
            raise
        finally:
            is_over.set()
            feeder.join()
    assert producer.returncode == 0


@pytest.mark.slow
def test_hosts_that_are_lost_or_cut_off_in_mid_stream_change_nothing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    virtualenv, primary = folder / "opt" / "topicstorm", "redis1"
    options = {
        "kafka_servers": addresses(BROKERS, 9092),
        "redis_url": "redis://main/0",
        "redis_sentinels": addresses(BROKERS, 26379),
    }
    # The first seed does not lead, and is then lost.
    config = environment(virtualenv, addresses(NIMBUSES[::-1], 6627), options)
    (folder / "config.json").write_text(json.dumps(config))

    def wait_for_topics(after):
        """Until the window of the post that is being sent now has its topics."""
        started, start = time.monotonic(), START + len(sent) // WINDOW_POSTS * HOUR
        results = RedisResults(hosts.redis(primary))

        def is_reported():
            with suppress(RedisError):
                return results.window(start)

        eventually(is_reported, RECOVERY_SECONDS)
        print(f"\n{after}: the current window had its topics {time.monotonic() - started:.0f} s later")

    def workers():
        return [hosts.workers(host) for host in SUPERVISORS]

    with wired_hosts(folder) as hosts, ThreadPoolExecutor(4) as pool, ExitStack() as stack:
        program = pool.submit(install, CHECKOUT, virtualenv)
        start_servers(hosts, pool)
        desk = Desk(hosts, program.result())
        logs = [folder / host / "logs" / "supervisor.log" for host in SUPERVISORS]
        eventually(lambda: all("Starting supervisor with id" in log.read_text() for log in logs), 180)
        eventually(lambda: desk("doctor", "--environment", "production"), 180)
        assert desk("submit", "--environment", "production", "--workers", "2", "--window", "1h")
        assert workers() == [1, 1]
        archive = stack.enter_context(desk.start("export", "--out", "archive", "--follow"))
        stack.callback(archive.terminate)
        with streaming(desk) as sent:
            wait_for_topics("The start")

            hosts.cut_off("storm1")
            wait_for_topics("A supervisor's host is cut off")
            assert hosts.workers("storm2") == 2
            hosts.bring_back("storm1")
            eventually(lambda: workers() == [0, 2], RECOVERY_SECONDS)
            wait_for_topics("It is back")

            hosts.lose("storm2")
            wait_for_topics("A supervisor's host is lost")
            assert workers() == [2, 0]

            hosts.lose("kafka1")
            wait_for_topics("A broker's host is lost")

            # The primary takes writes that its replica never gets, and then goes with its connections open.
            hosts.cut_off("redis2")
            used = RedisResults(hosts.redis("redis1")).summary().used
            eventually(lambda: RedisResults(hosts.redis("redis1")).summary().used > used)
            hosts.cut_off("redis1")
            hosts.bring_back(primary := "redis2")
            wait_for_topics("Redis's primary is cut off")
            hosts.bring_back("redis1")
            eventually(lambda: [hosts.redis(host).role()[0] for host in REDISES] == [b"slave", b"master"])
        assert desk("export", "--out", "results", "--wait")
        assert desk("status")
    assert archive.returncode == 0
    expected = run(write_lines(folder / "posts.jsonl", sent), window="1h")
    for results in map(open_results, (folder / "results", folder / "archive")):
        assert receipt(results) == receipt(expected)
        assert mined(results) == mined(expected)
