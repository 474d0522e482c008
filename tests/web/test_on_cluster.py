"""The console, the tasks and the receiver, on a running topology."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.cluster.fixtures import eventually
from tests.support import records
from tests.web.conftest import served
from tests.web.walks import card, open_tab, walk_steering, walk_views
from topicstorm.settings import Task
from topicstorm.sources.kafka import Broker
from topicstorm.store.tasks import Tasks


@pytest.fixture(scope="module")
def site(make_site, written):
    site, seeds = make_site(), written.with_name("seeds.json")
    with served("serve", "--config", site.config) as site.url:
        site.api = httpx.Client(base_url=f"{site.url}/api", timeout=30)
        assert site.api.post("posts", content=b"\n".join(records(10, 300))).json()["records"] == 3000
        with Broker(site.deployment) as broker:
            assert sum(broker.offsets().values()) == 3000
            broker.send([b"{oops"])
        site("submit", "--workers", 1, "--window", "1h", "--ontology", seeds, "--name", site.name)
        eventually(lambda: len(site.api.get(f"tasks/{site.name}/outline").json()) >= 9)
        yield site


def test_every_view_and_steering_action(page, site):
    page.goto(f"{site.url}/#/{site.name}/changes")
    walk_views(page)
    walk_steering(page)
    open_tab(page, "Health")
    expect(page.locator(".stat", has_text="Lag")).to_contain_text("0records in 4 partitions")


def test_a_task_is_created_fed_stopped_and_deleted(page, site):
    page.goto(f"{site.url}/#/{site.name}/tasks")
    page.get_by_role("button", name="New task").click()
    for label, value in (("Name", "letters"), ("Tag", "mail"), ("Window", "soon")):
        page.locator("dialog").get_by_label(label, exact=True).fill(value)
    page.get_by_role("button", name="Create").click()
    expect(page.locator("dialog")).to_contain_text("such as 90s")
    page.get_by_label("Window", exact=True).fill("5m")
    page.get_by_role("button", name="Create").click()
    row = page.get_by_role("row").filter(has_text="letters")
    expect(row).to_contain_text("running")

    answer = site.api.post("posts", content="<message><text>Dear all</text><tag>mail</tag></message>")
    assert "<result>success</result>" in answer.text
    expect(row.get_by_role("cell").nth(5)).to_have_text("1")

    page.get_by_role("button", name="Stop letters").click()
    page.locator("dialog").get_by_role("button", name="Stop").click()
    expect(row).to_contain_text("stopped")
    eventually(lambda: site.api.get("tasks/letters/posts").json()["posts"])
    assert site.api.delete("tasks/letters").status_code == 400
    page.get_by_role("button", name="Delete letters").click()
    page.locator("dialog").get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
    assert not site.deployment.open_redis().keys("*letters*")
    assert site.api.get(f"tasks/{site.name}").json()["summary"]["used"] >= 3000


def test_a_failing_task_shows_its_stack_trace(page, site):
    Tasks(site.deployment.open_redis()).create(Task(name="failing", cleaner="absent"), topology=site.name)
    page.goto(f"{site.url}/#/failing/health")
    card(page, "Errors").locator("summary").first.click()
    expect(card(page, "Errors").locator("pre").first).to_contain_text("Traceback")
    expect(page.locator("#banner")).to_contain_text("This task is failing. The clean step fails")
    assert site.api.delete("tasks/failing?confirm=failing").status_code == 204
