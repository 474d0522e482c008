"""What `status`, `doctor`, the API and the exporter say of a real topology in trouble."""

import httpx
import pytest

from tests.cluster.fixtures import eventually
from tests.support import records
from tests.web.conftest import served
from topicstorm.sources.kafka import Broker
from topicstorm.stream.condition import diagnose
from topicstorm.stream.ledger import Ledger
from topicstorm.stream.metrics import StreamCollector

POSTS = records(2, 200)


def assert_all_say(site, state, cause):
    ledger = Ledger(site.deployment.open_redis(), site.name)
    eventually(lambda: (now := diagnose(ledger)).state == state and cause in now.cause)
    for command, line in (("status", f"Task {site.name}: {state}"), ("doctor", f"{site.name}: {state}")):
        shown = site(command, status=int(state != "running")).stdout
        assert line in shown and cause in shown
    with served("serve", "--config", site.config) as url:
        condition = httpx.get(f"{url}/api/tasks/{site.name}").json()["condition"]
    assert (condition["state"], cause in condition["cause"]) == (state, True)
    samples = [one for family in StreamCollector(site.deployment).collect() for one in family.samples]
    states = {one.labels["task"]: one.labels["state"] for one in samples if "state" in one.labels}
    assert states[site.name] == state


def send(site, posts, total):
    with Broker(site.deployment) as broker:
        broker.send(posts)
    results = Ledger(site.deployment.open_redis(), site.name).results
    eventually(lambda: results.summary().used == total)


@pytest.mark.slow
def test_every_view_agrees_through_an_outage_a_recreated_topic_and_a_kill(cluster, make_site):
    site = make_site()
    site("submit", "--workers", 1, "--window", "1h", "--name", site.name)
    send(site, POSTS[:100], 100)
    assert_all_say(site, "running", "")
    cluster.kill("kafka")
    try:
        assert_all_say(site, "failing", "cannot use Kafka")
    finally:
        cluster.start("kafka")
    ledger = Ledger(site.deployment.open_redis(), site.name)
    eventually(lambda: diagnose(ledger).state == "running")

    with Broker(site.deployment) as broker:
        broker.admin.delete_topics([broker.topic])
    eventually(lambda: "lacks a topic" in diagnose(ledger).cause)
    site("submit", "--no-task")
    send(site, POSTS[100:], 400)

    site("kill")
    assert_all_say(site, "down", "No worker")
