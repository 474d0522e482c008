"""Searching, filtering and keeping one's place, in Chromium, on a folder and on Redis."""

import json
import re
from itertools import pairwise

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.cluster.fixtures import require_programs
from tests.support import records, topicstorm, write_lines
from tests.web.conftest import served
from tests.web.walks import card, open_tab
from topicstorm import open_results
from topicstorm.brief.compose import compose_brief
from topicstorm.brief.markdown import as_markdown
from topicstorm.ops.cluster.home import Ports
from topicstorm.ops.cluster.local import LocalCluster

THIRD_HOUR = "from=2024-01-01T02:00:00Z&to=2024-01-01T02:00:00Z"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Eight hours, in a folder and in Redis. Some posts mention ICE, and more only hold its letters."""
    require_programs(java=False)
    folder = tmp_path_factory.mktemp("filters")
    posts = [json.loads(record) for record in records(8, 300)]
    for number, post in enumerate(posts):
        post["region"] = "north" if number % 3 else "south"
        post["text"] += " ICE" if number % 50 == 0 else " slice" if number % 49 == 0 else ""
    source = write_lines(folder / "posts.jsonl", [json.dumps(post).encode() for post in posts])
    local = LocalCluster(folder / "redis", Ports.free())
    try:
        local.start("redis")
        places = ["--out", folder / "out", "--redis", local.deployment.redis_url]
        topicstorm("run", source, "--window", "1h", "--by", "region", *places)
        yield folder / "out", local.deployment.redis_url
    finally:
        local.kill("redis")


@pytest.fixture(scope="module")
def posts(stored):
    return open_results(stored[0]).posts().with_columns(region=pl.col("groups").list.first())


@pytest.fixture(scope="module", params=["folder", "redis"])
def url(request, stored):
    with served("serve", *([stored[0]] if request.param == "folder" else ["--redis", stored[1]])) as url:
        yield f"{url}/#/default"


def settled(page):
    page.wait_for_function("() => document.querySelector('main').dataset.address === location.hash")


def go(page, address):
    page.goto(address)
    settled(page)


def numbers(locator):
    return [int(re.sub(r"\D", "", text)) for text in locator.all_text_contents()]


def largest_topic(posts):
    return posts["topic"].drop_nulls().value_counts(sort=True)["topic"][0]


@pytest.mark.parametrize(
    ("query", "condition"),
    [
        ("q=ice", pl.col("text").str.ends_with(" ICE")),
        ("class=sport", pl.col("class") == "sport"),
        ("group=region=south", pl.col("region") == "south"),
        (
            "q=%23stormwatch&class=weather&group=region=north",
            pl.col("hashtags").list.contains("stormwatch")
            & (pl.col("class") == "weather")
            & (pl.col("region") == "north"),
        ),
    ],
    ids=["word", "class", "group", "all"],
)
def test_every_view_counts_the_same_posts(page, url, posts, query, condition):
    matching = posts.filter(condition)
    told, topic = matching.drop_nulls("topic"), largest_topic(matching)
    for by in ("themes", "stories"):
        go(page, f"{url}/topics?by={by}&{query}")
        assert numbers(page.locator(".tally strong")) == [len(matching)]
        assert sum(numbers(page.locator("main td:nth-child(3)"))) == len(told)

    go(page, f"{url}/topic/{topic}?{query}")
    own = told.filter(topic=topic)
    assert numbers(page.locator(".stat strong").first) == [len(own)]
    expect(card(page, "By region")).to_contain_text(f"Of {len(own):,} post")
    expect(card(page, "Authors")).to_contain_text(f"The busiest of {own['author'].n_unique():,}")
    expect(page.locator("article.post").first).to_be_visible()

    go(page, f"{url}/changes?{query}")
    latest = told.filter(window=posts["window"].max())["topic"].value_counts()["count"]
    assert (
        numbers(card(page, "Largest topics").locator(".rank > span:not(.meter)")) == sorted(latest)[::-1][:10]
    )


def test_a_change_counts_only_the_chosen_class(page, url, stored, posts):
    window, born = next(
        (window, event.targets[0])
        for window in open_results(stored[0]).windows()[::-1]
        for event in window.events
        if event.notable and event.kind == "birth"
    )
    classes = posts.filter(topic=born, window=window.start)["class"].drop_nulls().value_counts(sort=True)
    rarest, size = classes.row(-1)
    go(page, f"{url}/changes?class={rarest}&kind=born")
    change = page.locator("article.change", has=page.locator(f"a[href*='topic/{born}?']")).first
    assert numbers(change.locator(".figure strong")) == [size]


def test_a_topics_id_finds_its_posts_and_a_word_finds_stories_by_meaning(page, url, posts):
    topic = largest_topic(posts)
    go(page, f"{url}/posts?q={topic}")
    assert numbers(page.locator(".tally strong")) == [len(posts.filter(topic=topic))]
    expect(page.locator("article.post a.topic small")).to_have_text([topic] * 20)
    page.get_by_role("searchbox").fill("locomotive")
    expect(page.locator("main")).to_contain_text("No post was found for “locomotive”")
    page.locator(".tally a.topic").first.click()
    expect(page.locator("h1")).to_contain_text("RailStrike")
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_an_empty_view_says_why(page, url, posts):
    for view in ("brief", "changes", "flow", "topics", "compare", "trends", "relations", "posts"):
        go(page, f"{url}/{view}?q=absent&class=sport")
        expect(page.locator(".empty")).to_contain_text("No post was found for “absent”, of the class sport.")
    go(page, f"{url}/flow?from=2030-01-01")
    expect(page.locator(".empty")).to_contain_text(
        "The results run from 1 Jan 2024, 00:00 to 1 Jan 2024, 07:00"
    )
    page.goto(f"{url}/flow?group=mood=bad")
    expect(page.locator(".empty")).to_contain_text("Its columns are region")


def test_dates_are_chosen_by_keyboard_and_the_focus_stays(page, url):
    go(page, f"{url}/changes")
    start, end = page.get_by_label("From", exact=True), page.get_by_label("To", exact=True)
    page.get_by_role("button", name="Previous period").focus()
    for hour in (7, 6, 5):
        page.keyboard.press("Enter")
        expect(start).to_have_value(f"2024-01-01T0{hour}:00")
    start.fill("2024-01-01T02:00")
    expect(page.locator(".tally")).to_contain_text("in 4 windows")
    expect(start).to_be_focused()
    page.get_by_role("button", name="Next period").click()
    expect(end).to_have_value("2024-01-01T07:00")
    page.go_back()
    expect(start).to_have_value("2024-01-01T02:00")

    go(page, f"{url}/relations")
    page.get_by_role("button", name="Earlier window").focus()
    for hour in (6, 5):
        page.keyboard.press("Enter")
        expect(page.get_by_label("Window", exact=True)).to_have_value(f"2024-01-01T0{hour}:00:00Z")


def test_back_returns_to_the_place_and_to_the_search(page, url):
    page.set_viewport_size({"width": 1280, "height": 400})
    go(page, f"{url}/changes")
    page.locator("main .stack > button.more").click()
    story = page.locator("article.change a.topic").last
    expect(card(page, "1 Jan 2024, 00:00")).to_be_attached()
    story.focus()
    top = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(card(page, "Its arc")).to_be_visible()
    assert (top > 400, page.evaluate("scrollY")) == (True, 0)
    page.go_back()
    expect(story).to_be_focused()
    assert page.evaluate("scrollY") == pytest.approx(top, abs=2)

    page.get_by_role("searchbox").fill("ice")
    expect(page.locator(".tally")).to_contain_text("match")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")
    expect(page.locator(".tally")).to_be_empty()


def test_the_first_page_is_the_brief_of_the_chosen_period(page, url, stored):
    results = open_results(stored[0])
    page.goto(url)
    expect(card(page, "Brief")).to_contain_text(" ".join(compose_brief(results).lead))
    page.get_by_role("link", name="Only 1 Jan, 07:00").click()
    latest = compose_brief(results, results.span()[1])
    expect(page.locator("h1")).to_have_text(latest.title)
    expect(card(page, "Main stories").locator("a.topic bdi")).to_have_text([s.name for s in latest.stories])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.path().read_text("utf-8") == as_markdown(latest)
    page.get_by_label("Group", exact=True).select_option("region=south")
    expect(page.locator("main")).to_contain_text("This is where the matching ones are")


def test_trends_opens_on_a_forecast_and_neighbours_differ_in_colour(page, url):
    colours = "all => all.map((one) => getComputedStyle(one).backgroundColor)"
    go(page, f"{url}/trends")
    expect(card(page, "Expected change")).to_be_visible()
    bars = card(page, "The largest topics, window by window").locator(".legend .dot").evaluate_all(colours)
    assert len(set(bars)) == len(bars) > 3
    go(page, f"{url}/flow?by=stories")
    lanes = page.locator("g.lane").evaluate_all(
        "all => all.map((one) => getComputedStyle(one.querySelector('path')).fill)"
    )
    assert len(lanes) > 3 and all(above != below for above, below in pairwise(lanes))
    expect(card(page, "Flow").locator(".legend")).to_contain_text("merge")


def test_a_phone_steps_to_a_window_and_reads_its_brief(page, url):
    page.set_viewport_size({"width": 390, "height": 800})
    go(page, f"{url}/brief")
    previous = page.get_by_role("button", name="Previous period")
    assert min(previous.bounding_box()[side] for side in ("width", "height")) >= 44
    for hour in (7, 6):
        previous.click()
        expect(page.locator("h1")).to_contain_text(f"Brief: 2024-01-01 0{hour}:00")
    expect(page.locator("h1")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_theme_opens_into_its_stories(page, url, posts):
    theme = posts["theme"].drop_nulls().value_counts(sort=True)["theme"][0]
    stories = set(posts.filter(theme=theme)["topic"])
    for view in ("flow", "topics"):
        go(page, f"{url}/{view}")
        opener = page.locator(f"a[data-key={theme}]")
        opener.press("Enter")
        expect(opener).to_have_attribute("aria-expanded", "true")
        expect(opener).to_be_focused()
        assert set(page.locator(".nested a.topic small").all_text_contents()) == stories
    open_tab(page, "Flow")
    page.get_by_role("link", name="Stories", exact=True).click()
    settled(page)
    colours = page.locator("g.lane").evaluate_all("lanes => lanes.map((lane) => lane.getAttribute('fill'))")
    assert len(colours) > 4 and all(colour not in colours[n + 1 : n + 4] for n, colour in enumerate(colours))


def test_two_periods_are_compared(page, url, posts):
    go(page, f"{url}/compare?{THIRD_HOUR}")
    expect(card(page, "1 Jan, 01:00")).to_be_visible()
    page.get_by_role("button", name="Previous other period").click()
    expect(card(page, "1 Jan, 00:00")).to_be_visible()
    row = card(page, "Gained share").locator("tbody tr").first
    own, first = posts.filter(topic=row.locator("a.topic small").text_content()), posts["window"].min()
    assert numbers(row.locator("td.right"))[:2] == [len(own.filter(window=first + 3600 * n)) for n in (0, 2)]


def test_a_report_filters_by_group_and_says_what_it_searches(page, stored, posts):
    report = f"{(stored[0] / 'report.html').as_uri()}#/default/topics"
    go(page, f"{report}?group=region=south")
    assert numbers(page.locator(".tally strong")) == [len(posts.filter(region="south").drop_nulls("topic"))]
    go(page, f"{report}?q=railstrike")
    expect(page.locator(".tally")).to_contain_text("A report holds no posts to search")
    expect(page.locator("main tbody tr").first).to_contain_text("RailStrike")
