"""The console in Chromium, on windows that are written out: as they come into Redis, and in a long report."""

from datetime import timedelta

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect
from redis import Redis

from tests.told import SUMMARY, WINDOWS, told_post, write_told
from tests.web.conftest import served
from tests.web.walks import card
from topicstorm.results import Rejection
from topicstorm.store.redis import RedisWriter
from topicstorm.web import report


def add_hour(writer, number):
    window = replace(WINDOWS[1], window=WINDOWS[0].window + timedelta(hours=number))
    writer.add_window(window, [told_post(window, f"post {number}")])


def test_a_running_task_keeps_the_readers_place_and_a_pause_stays_with_it(page, redis_url):
    client, summary = Redis.from_url(redis_url), replace(SUMMARY, rejected=1)
    with RedisWriter(client, "done") as done:
        done.save_summary(replace(summary, task=summary.task.replace(name="done")))
        add_hour(done, 0)
    with RedisWriter(client, "default") as writer, served("serve", "--redis", redis_url) as url:
        writer.add_rejections([Rejection("posts:1", "not JSON", "line\n" * 100)])
        writer.save_summary(replace(summary, state="running"))
        for number in range(6):
            add_hour(writer, number)
        writer.save_summary(replace(summary, state="running"))
        page.set_viewport_size({"width": 1280, "height": 400})

        page.goto(f"{url}/#/default/changes?q=levee")
        read = card(page, "1 Jan 2024, 01:00")
        read.locator("a.topic").focus()
        height = "document.activeElement.getBoundingClientRect().top"
        top, matches, state = page.evaluate(height), page.locator(".tally strong"), page.locator(".state")
        add_hour(writer, 6)
        expect(matches).to_have_text("7")
        expect(read.locator("a.topic")).to_be_focused()
        assert page.evaluate(height) == pytest.approx(top, abs=2)

        page.evaluate("getSelection().selectAllChildren(document.querySelector('h1'))")
        add_hour(writer, 7)
        expect(state).to_have_attribute("data-state", "held")
        expect(matches).to_have_text("7")
        page.evaluate("getSelection().empty(); document.querySelector('select[aria-label=Time]').focus()")
        expect(matches).to_have_text("8")
        expect(state).to_have_attribute("data-state", "running")
        expect(page.get_by_label("Time", exact=True)).to_be_focused()

        page.goto(f"{url}/#/default/health")
        card(page, "Rejected records").locator("summary").click()
        page.evaluate("(window.record = document.querySelector('main pre')).scrollTop = 200")
        page.wait_for_function("() => !window.record.isConnected")
        assert page.evaluate("document.querySelector('main pre').scrollTop") == 200

        page.get_by_role("button", name="Pause").click()
        expect(state).to_have_attribute("data-state", "paused")
        page.get_by_label("Task", exact=True).and_(page.locator("select")).select_option("done")
        expect(state).to_have_attribute("data-state", "completed")
        page.goto("about:blank")


def test_a_long_report_says_what_it_left_out(page, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "DETAIL_BYTES", 1)
    report.write_report(write_told(tmp_path), tmp_path)
    for view in ("trends", "relations", "topic/t1"):
        address = f"#/default/{view}?at=2024-01-01T00:00:00Z"
        page.goto((tmp_path / "report.html").as_uri() + address)
        expect(page.locator("main")).to_have_attribute("data-address", address)
        expect(page.locator("main")).to_contain_text("This report is long, so it leaves out")
