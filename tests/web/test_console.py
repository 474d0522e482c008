"""The console in Chromium, on a folder."""

import os
import shutil
import subprocess

from playwright.sync_api import expect

from tests.support import post, records, topicstorm, write_lines
from tests.told import write_told
from tests.web.conftest import FORMULA, HOSTILE_CLASS, served
from tests.web.walks import card, open_tab, show_stories, walk_steering, walk_views
from topicstorm import open_results

TOKEN = "a-token-of-sixteen-or-more"


def test_every_view(page, url):
    page.goto(url)
    walk_views(page)


def test_every_steering_action_and_its_undoing(page, url):
    page.goto(url)
    walk_steering(page)


def test_surges_gaps_and_thin_windows_are_shown(page, url, written):
    latest = [window for window in open_results(written).windows() if window.surges][-1]
    evidence = min(latest.surges, key=lambda surge: surge.rank or 0).evidence
    page.goto(f"{url}/#/default/changes?kind=surging")
    expect(page.locator(".evidence").first).to_contain_text(evidence.text if evidence else "were expected")
    open_tab(page, "Flow")
    show_stories(page)
    expect(page.locator(".legend")).to_contain_text("merge, in the colour of the story that joins")
    expect(page.locator(".legend")).to_contain_text("surgethin windowmissing window")


def test_only_notable_changes_are_shown_by_rank_with_evidence_theme_and_headline(page, tmp_path):
    write_told(tmp_path)
    with served("serve", tmp_path) as url:
        page.goto(f"{url}/#/default/changes")
        latest = page.locator(".card", has=page.locator("article.change")).first
        expect(latest.locator(".evidence")).to_have_text(
            [
                "0% of posts before, 20% now",
                "10% of posts before, 60% now · New: levee",
                "30% of posts before, 0% now",
            ]
        )
        expect(latest.locator("article.change")).to_have_count(3)
        page.goto(f"{url}/#/default/topic/t1")
        expect(page.locator(".headline")).to_have_text("The <b>levee</b> broke")
        expect(page.locator(".theme")).to_have_text("In Weather")
        page.goto("about:blank")


def test_every_view_says_what_retention_dropped(page, redis_url, tmp_path):
    source = write_lines(tmp_path / "posts.jsonl", records(3, 100))
    topicstorm("run", source, "--window", "1h", "--keep-windows", 1, "--redis", redis_url)
    with served("serve", "--redis", redis_url) as url:
        page.goto(url)
        expect(page.locator("main")).to_contain_text("Retention has dropped 2 windows and 200 posts.")
        page.get_by_role("link", name="What is kept").click()
        expect(page.locator("main")).to_contain_text("keeps the latest 1 (--keep-windows)")
        page.goto("about:blank")


def test_posts_are_searched_and_shown_as_text(page, url):
    page.goto(f"{url}/#/default/posts?q=ballot&from=2024-01-01T02:00:00Z&to=2024-01-01T02:00:00Z")
    first = page.locator("article.post").first
    for part in (FORMULA, "allot", HOSTILE_CLASS, "02:5"):
        expect(first).to_contain_text(part)
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="topics.csv").click()
    assert "RailStrike" in download.value.path().read_text("utf-8-sig")


def test_no_view_overflows_a_phone(page, url):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(url)
    for name in (
        "Flow",
        "Brief",
        "Compare",
        "Topics",
        "Trends",
        "Relations",
        "Posts",
        "Classes",
        "Steering",
        "Health",
        "What changed",
    ):
        open_tab(page, name)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name


def test_long_names_push_no_button_off_a_phone(page, written, tmp_path):
    long = "W" * 150
    with served("serve", shutil.copytree(written, tmp_path / "out")) as url:
        for action in (
            {"kind": "rename", "target": "t1", "value": long},
            {"kind": "accept", "target": long[:100], "value": long},
        ):
            assert page.request.post(f"{url}/api/tasks/default/steering", data=action).ok
        page.set_viewport_size({"width": 390, "height": 800})
        for view in ("brief", "topic/t1", "topics?by=stories", "compare", "trends", "classes", "steering"):
            page.goto(f"{url}/#/default/{view}")
            expect(page.locator("main")).to_have_attribute("data-address", f"#/default/{view}")
            edges = "all => all.map((one) => one.getBoundingClientRect().right)"
            assert max(page.locator("html, button, select, input").evaluate_all(edges)) <= 390, view
            assert page.evaluate("document.documentElement.scrollWidth") <= 390, view
        page.goto("about:blank")


def test_the_report_is_the_console_in_one_file(page, written):
    page.goto((written / "report.html").as_uri())
    walk_views(page)


def test_a_token_is_asked_for_and_a_lost_server_is_announced(page, written):
    with served("serve", written, env=os.environ | {"TOPICSTORM_TOKEN": TOKEN}) as url:
        page.goto(url)
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text("not this server's token")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(card(page, "Largest topics")).to_be_visible()
    expect(page.locator("#banner")).to_contain_text("Disconnected")


def test_another_page_can_neither_read_nor_steer(page, url, written):
    attempt = """async (api) => {
        const body = JSON.stringify({kind: "mute", target: "intruder"});
        await fetch(`${api}/steering`, {method: "POST", mode: "no-cors", body}).catch(() => {});
        return fetch(api).then(() => "read", () => "refused");
    }"""
    with served("serve", written) as other, page.context.browser.new_context(bypass_csp=True) as context:
        stranger = context.new_page()
        stranger.goto(other)
        assert stranger.evaluate(attempt, f"{url}/api/tasks/default") == "refused"
    assert "intruder" not in page.request.get(f"{url}/api/tasks/default").text()


def test_the_demo_moves(page):
    with served("demo", "--serve") as url:
        page.goto(f"{url}/#/demo/changes")
        newest = page.locator("main .stack > section h2").first
        expect(page.locator("article.change").first).to_be_visible()
        expect(newest).not_to_have_text(newest.text_content())


def test_a_live_run_starts_empty(page):
    reader, writer = os.pipe()
    with served("run", "-", "--follow", "--serve", stdin=reader, stderr=subprocess.DEVNULL) as url:
        page.goto(url)
        expect(page.get_by_text("Waiting for posts")).to_be_visible()
        os.write(writer, post("1", 0) + b"\n")
        expect(page.get_by_text("The first window is still open")).to_be_visible()
    os.close(reader)
    os.close(writer)
