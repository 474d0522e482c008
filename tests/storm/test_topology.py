"""From `produce` to `export`, on two real workers."""

import json
import re
import shutil
import signal
import subprocess
from contextlib import closing
from itertools import count
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
import yaml
from kafka import TopicPartition

import topicstorm
from tests.cluster.fixtures import eventually
from tests.insights.test_webhook import births, hook
from tests.support import COMMAND, HOUR, START, mined, receipt, records, write_lines
from topicstorm.ops.cluster.home import Ports
from topicstorm.settings import Task
from topicstorm.sources.kafka import Broker
from topicstorm.store.redis import RedisResults
from topicstorm.store.tasks import Tasks

DOCKER = Path(__file__).parents[2] / "docker"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_lines(tmp_path_factory.mktemp("input") / "posts.jsonl", records(8, 3000))


@pytest.fixture(scope="module")
def site(make_site, source, tmp_path_factory):
    site = make_site()
    site("produce", source, "--tag", "town")
    site("submit", "--workers", 2, "--window", "1h", "--name", site.name)
    with Broker(site.deployment) as broker:
        broker.send([b"{not json"])
    site.out = tmp_path_factory.mktemp("export")
    site("export", "--out", site.out, "--wait", "--name", site.name)
    return site


def test_storm_gives_the_windows_topics_and_events_of_the_embedded_run(site, source):
    exported, expected = topicstorm.open_results(site.out), topicstorm.run(source, window="1h")
    assert mined(exported) == mined(expected)
    assert receipt(exported) == receipt(expected) | {"rejected": 1}
    assert exported.summary().classes.labelled == expected.summary().classes.labelled


def test_status_and_dead_letters_show_what_happened(site):
    shown = site("status").stdout.partition(f"Task {site.name}")[2]
    for line in ("24,000 used", "Lag: 0 records", "Last window: 2024-01-01 07:00:00 UTC", "Errors: 0"):
        assert line in shown
    [letter] = map(json.loads, site("dead-letters").stdout.splitlines())
    assert (letter["record"], letter["task"]) == ("{not json", site.name)


def test_a_task_s_window_cannot_change(site):
    refusal = site("submit", "--window", "5m", "--name", site.name, status=2).stderr
    assert "has windows of 1h, which cannot change" in refusal


def test_new_tasks_are_taken_up_and_one_that_fails_stops_no_other(site, source, tmp_path):
    client = site.deployment.open_redis()
    Tasks(client).create(Task(name="broken", cleaner="absent"), topology=site.name)
    with hook(lambda number: 500 if number == 1 else 200) as (url, sent):
        site(
            "tasks",
            "create",
            "two-hourly",
            "--window",
            "2h",
            "--tag",
            "town",
            "--topics",
            4,
            "--webhook",
            url,
        )
        site("export", "--out", tmp_path, "--wait", "--name", "two-hourly")
        expected = births(topicstorm.open_results(tmp_path).windows(), "two-hourly")
        eventually(lambda: {alert["id"] for alert in sent[1:] if alert["kind"] == "birth"} == expected)
    assert mined(topicstorm.open_results(tmp_path)) == mined(topicstorm.run(source, window="2h", topics=4))
    error = eventually(RedisResults(client, "broken").errors)[0]
    assert (error.component, "not installed" in error.message, "Traceback" in error.trace) == (
        "clean",
        True,
        True,
    )
    site("tasks", "delete", "broken", status=1, input="n\n")
    for name in ("broken", "two-hourly"):
        site("tasks", "delete", name, "--yes")
    assert "broken" not in site("tasks", "list").stdout


def test_prometheus_scrapes_every_metric_that_the_rules_and_the_dashboard_use(site, tmp_path):
    if not (shutil.which("prometheus") and shutil.which("promtool")):
        pytest.skip("install prometheus")
    address = f"127.0.0.1:{Ports.free().redis}"
    rules = DOCKER / "prometheus" / "alerts.yml"
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml")], check=True)
    subprocess.run(["promtool", "check", "config", rules.with_name("prometheus.yml")], check=True)
    exporter = subprocess.Popen(
        [COMMAND, "metrics", "--port", "0", "--config", site.config], stdout=subprocess.PIPE
    )
    url = exporter.stdout.readline().split()[-1].decode()
    scrape = {"job_name": "topicstorm", "static_configs": [{"targets": [url.split("/")[2]]}]}
    config = {"global": {"scrape_interval": "1s"}, "rule_files": [str(rules)], "scrape_configs": [scrape]}
    (tmp_path / "prometheus.yml").write_text(yaml.dump(config))
    server = subprocess.Popen(
        [
            "prometheus",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=.",
            f"--web.listen-address={address}",
        ],
        cwd=tmp_path,
    )

    def query(expression):
        try:
            with urlopen(
                f"http://{address}/api/v1/query", urlencode({"query": expression}).encode()
            ) as reply:
                return json.load(reply)["data"]["result"]
        except OSError:
            return []

    try:
        subprocess.run(["promtool", "check", "metrics"], input=urlopen(url).read(), check=True)
        [used] = eventually(lambda: query(f'topicstorm_records_total{{task="{site.name}",outcome="used"}}'))
        assert used["value"][1] == "24000"
        eventually(lambda: query("rate(topicstorm_records_total[1m])"))  # It has been scraped twice.
        for panel in json.loads((DOCKER / "grafana" / "dashboard.json").read_text())["panels"]:
            for target in panel["targets"]:
                assert query(target["expr"].replace("$task", site.name)), target["expr"]
        for metric in set(re.findall(r"topicstorm_\w+", rules.read_text())):
            assert query(metric), metric
    finally:
        for process in (server, exporter):
            process.terminate()
            process.wait()


def test_a_file_produced_again_is_duplicates_and_files_that_share_ids_are_not(site, source, tmp_path):
    assert "late" not in site("produce", source, "--tag", "town").stderr
    when = "2024-01-01T07:30:00Z"
    files = {
        "no_ids.csv": f"text,created_at\nThe river is rising,{when}\nThe river is rising,{when}\n",
        "first.csv": f"id,text,created_at\n1,Trains are late,{when}\n2,Buses are full,{when}\n",
        "second.csv": f"id,text,created_at\n1,The museum opens,{when}\n2,The band plays,{when}\n",
    }
    for name in (*files, "no_ids.csv"):
        (tmp_path / name).write_text(files[name])
        site("produce", tmp_path / name)
    site("export", "--out", tmp_path / "out", "--wait", "--name", site.name)
    results = topicstorm.open_results(tmp_path / "out")
    assert receipt(results) == {"used": 24_006, "duplicate": 24_002, "skipped": 0, "rejected": 1, "late": 0}
    assert results.windows()[-1].posts == 3006


def test_produce_and_status_say_when_posts_are_late(site, tmp_path):
    old = write_lines(tmp_path / "old.jsonl", records(1, 500, start=START - 48 * HOUR, seed=1))
    assert "500 of them are older than the windows" in site("produce", old).stderr
    eventually(lambda: "500 posts were older than the windows" in site("status").stdout)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_live_producer_sends_all_that_it_took_before_a_signal_ends_it(make_site, number):
    site, lines = make_site(), [line + b"\n" for line in records(1, 200)]
    command = [COMMAND, "produce", "-", "--follow", "--config", site.config]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as producer:
        with Broker(site.deployment) as broker:
            broker.create_topics()
            for part in (lines[:100], lines[100:]):
                eventually(lambda: sum(broker.offsets().values()) == lines.index(part[0]))  # noqa: B023
                producer.stdin.write(b"".join(part))
                producer.stdin.flush()
            producer.send_signal(number)
            assert producer.wait(60) == 0
            assert sum(broker.offsets().values()) == 200
        assert b"Sent 200 posts" in producer.stdout.read()


def test_produce_sends_the_columns_that_tasks_break_down_by_and_no_other(make_site, tmp_path):
    site, source = make_site(), tmp_path / "posts.csv"
    source.write_text("text,desk,pin\nThe river is rising,north,1234\n")
    tasks = Tasks(site.deployment.open_redis())
    tasks.create(Task(name=site.name, by=["desk", "absent"]), topology=site.name)
    site("produce", source)
    tasks.delete(site.name)
    with Broker(site.deployment) as broker, closing(broker.open_consumer()) as consumer:
        consumer.assign([TopicPartition(broker.topic, partition) for partition in broker.partitions()])
        [[record]] = eventually(lambda: consumer.poll(1000)).values()
    sent = json.loads(record.value)
    assert sent["groups"] == {"desk": "north", "absent": None} and "pin" not in sent


def test_exports_during_a_backfill_are_whole_and_move_no_post(site, tmp_path):
    name, posts = "backfill", records(2, 3000, seed=2)
    source = write_lines(tmp_path / "backfill.jsonl", posts)
    site("tasks", "create", name, "--window", "1h", "--tag", name, "--keep-posts-mb", 0.3)
    command = [COMMAND, "produce", source, "--tag", name, "--rate", "600", "--config", site.config]
    with subprocess.Popen(command) as producer:
        for turn in count():
            is_done = producer.poll() is not None
            site("export", "--out", tmp_path / str(turn), "--wait", "--name", name)
            results = topicstorm.open_results(tmp_path / str(turn))
            assert len(results.posts()) + results.summary().dropped_posts == results.summary().used
            if is_done:
                break
    assert receipt(results)["late"] == 0
    assert mined(results)[0] == mined(topicstorm.run(source, window="1h"))[0]
    missing = f"{results.summary().dropped_posts:,} of the 6,000 posts are missing"
    assert missing in site("status").stdout
    site("tasks", "delete", name, "--yes")


def test_export_does_not_wait_for_a_topology_that_is_gone(site, source, tmp_path):
    site("kill")
    site("produce", "-", input='{"text": "hello"}\n')
    assert "No topology" in site("export", "--out", tmp_path, "--wait", "--name", site.name, status=1).stderr
