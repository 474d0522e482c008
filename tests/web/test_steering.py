"""Steering, Trends, Classes and Health in Chromium, on a folder and on Redis."""

import json
import os
import re
import shutil
from statistics import mean

import httpx
import pytest
from playwright.sync_api import expect
from redis import Redis
from sklearn.metrics import f1_score

import topicstorm
from tests.cluster.fixtures import eventually
from tests.support import records, write_lines
from tests.web.conftest import served
from tests.web.walks import card, undo
from topicstorm.store.base import copy_results
from topicstorm.store.redis import RedisWriter

REJECTED = 163


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Sport is labelled only in the first two windows."""
    folder = tmp_path_factory.mktemp("steering")
    posts = [json.loads(record) for record in records(12, 400)]
    for post in posts[800:]:
        if post.get("label") == "sport":
            del post["label"]
    lines = [*(json.dumps(post).encode() for post in posts), *[b"{oops"] * REJECTED]
    source, out = write_lines(folder / "posts.jsonl", lines), folder / "out"
    topicstorm.run(source, window="1h", ontology={"weather": ["storm"], "sport": ["goal"]}, out=out)
    (out / "report.html").touch()
    return topicstorm.open_results(out)


class Console:
    def __init__(self, page, url, folder):
        self.page, self.url, self.folder = page, url, folder

    def open(self, path):
        self.page.goto(f"{self.url}/#/default/{path}")
        expect(self.page.locator("main:not([aria-busy])")).to_have_attribute(
            "data-address", f"#/default/{path}"
        )

    def get(self, path=""):
        return httpx.get(f"{self.url}/api/tasks/default{path}", timeout=30)

    def steer(self, **action):
        return httpx.post(f"{self.url}/api/tasks/default/steering", json=action, timeout=30)

    def status(self):
        return self.get().json()


@pytest.fixture(params=["folder", "redis"])
def console(request, results, page, tmp_path):
    if request.param == "folder":
        where = [folder := shutil.copytree(results.path, tmp_path / "out")]
    else:
        where, folder = ["--redis", request.getfixturevalue("redis_url")], None
        with RedisWriter(Redis.from_url(where[1]), "default") as writer:
            writer.save_summary(results.summary())
            copy_results(results, writer)
    with served("serve", *where) as url:
        yield Console(page, url, folder)
        page.goto("about:blank")


def test_the_ontology_is_what_its_editor_last_said(console):
    page = console.page
    console.open("steering")
    editor, history = page.get_by_role("textbox", name="Ontology"), card(page, "History")
    seeding, question = card(page, "Add a seed hashtag"), page.locator("dialog")

    def add_seed(hashtag, label):
        seeding.get_by_label("Hashtag").fill(hashtag)
        seeding.get_by_label("Class").fill(label)
        seeding.get_by_role("button", name="Add").click()

    def save(text, described):
        editor.fill(text)
        page.get_by_role("button", name="Save").click()
        expect(history.locator("tbody tr").first).to_contain_text(described)
        return console.status()["ontology"]

    add_seed("#foo-bar!", "weather")
    expect(seeding.get_by_role("alert")).to_contain_text("read as '#foo' and 'bar'")
    add_seed("#BigWet", "wether")
    expect(question).to_contain_text("Did you mean “weather”?")
    question.get_by_role("button", name="Cancel").click()
    assert console.status()["steering"] == []

    # Neither a seed added here nor another tab's edit is lost, and nor is the text being typed.
    editor.fill("weather: [storm, gale]\nsport: [goal]")
    add_seed("#BigWet", "weather")
    expect(history).to_contain_text("Accepted #bigwet for weather")
    expect(editor).to_have_value("weather: [storm, gale]\nsport: [goal]")
    console.steer(kind="ontology", ontology="weather: [storm, #bigwet]\nsport: [goal, cup]")
    saved = save(editor.input_value(), "added gale to weather")
    assert saved == {"weather": ["storm", "#bigwet", "gale"], "sport": ["goal", "cup"]}
    expect(editor).to_have_value("weather: [storm, #bigwet, gale]\nsport: [goal, cup]\n")

    add_seed("bigwet", "sport")
    expect(question).to_contain_text("#bigwet is a seed of “weather”")
    question.get_by_role("button", name="Go on").click()
    expect(editor).to_have_value("weather: [storm, gale]\nsport: [goal, cup, #bigwet]\n")

    assert save("weather: [storm, gale]", "removed goal, cup, #bigwet") == {"weather": ["storm", "gale"]}
    expect(editor).to_have_value("weather: [storm, gale]\n")
    assert save("", "removed storm, gale from weather") == {}
    undo(page)
    expect(editor).to_have_value("weather: [storm, gale]\n")


def test_mutes_corrections_joins_and_hidings_show_everywhere(console, results):
    page, window = console.page, results.windows()[4]
    kept, part, junk = window.topics[:3]
    at = f"at={window.window:%Y-%m-%dT%H:%M:%SZ}"

    def exported():
        tables = ("topics", "themes", "events", "relations", "surges", "forecasts", "trends")
        return "".join(console.get(f"/export/{table}.csv").text for table in tables)

    def shown():
        return console.get(f"/windows/{window.start}").json()

    console.open(f"topic/{part.topic}?{at}")
    word = next(word for word in part.words if word.isalpha())
    page.get_by_role("button", name=f"Mute {word}", exact=True).dblclick()
    expect(page.get_by_role("button", name=f"Mute {word}", exact=True)).to_have_count(0)
    assert console.steer(kind="mute", target=word.upper()).json()["position"] is None
    assert len(console.status()["steering"]) == 1
    worded = [[t["name"], t["words"], t["phrases"]] for t in shown()["topics"]]
    assert not re.search(
        rf"(?i)\b{word}\b", json.dumps([worded, shown()["keyword_sets"], shown()["relations"]])
    )
    undo(page)

    page.locator("article.post").first.get_by_role("button", name=re.compile("Correct|Set class")).click()
    page.locator("dialog").get_by_label("Class").fill("pets")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Go on").click()
    expect(page.locator("dialog")).to_have_count(0)
    expect(card(page, "Class mix")).to_contain_text("pets")
    assert shown()["classes"]["pets"] == console.status()["summary"]["classes"]["volumes"]["pets"] == 1

    page.get_by_role("button", name="Join", exact=True).click()
    page.locator("dialog").get_by_label("Story").select_option(kept.topic)
    page.locator("dialog").get_by_role("button", name="Join").click()
    expect(page).to_have_url(re.compile(f"topic/{kept.topic}$"))
    expect(page.locator("#toast")).to_contain_text(f"({part.topic}) to")
    assert shown()["topics"][0]["posts"] == kept.posts + part.posts
    assert f'"{part.topic}"' not in exported() + console.get("/export/posts.csv").text

    console.open(f"topic/{junk.topic}?{at}")
    page.get_by_role("button", name="Hide", exact=True).click()
    expect(page).to_have_url(re.compile("/topics"))
    expect(page.locator("main a.topic").first).to_be_visible()
    link = page.locator("main a.topic", has=page.get_by_text(junk.topic, exact=True))
    expect(link).to_have_count(0)
    assert f'"{junk.topic}"' not in exported()
    undo(page)
    expect(link.first).to_be_visible()

    console.steer(kind="rename", target=kept.topic, value="Our own name")
    assert "Our own name" in exported() and "Our own name" in console.get("/export/report.html").text
    assert "Our own name" in console.get("/brief.md").text
    if console.folder:
        page.goto(f"{(console.folder / 'report.html').as_uri()}#/default/topic/{kept.topic}")
        expect(page.locator("h1")).to_have_text("Our own name")
        console.open(f"topic/{kept.topic}")
        page.get_by_role("button", name="Rename").click()
        page.get_by_label("Name", exact=True).fill("Typed in the console")
        page.keyboard.press("Enter")
        eventually(lambda: b"Typed in the console" in (console.folder / "report.html").read_bytes())


def test_trends_classes_and_health_cover_what_was_asked(console, results):
    page, windows = console.page, results.windows()
    window, later = windows[3], windows[4:11]
    now = {topic.topic: topic.posts for topic in window.topics}
    changes = {made.topic: mean(made.posts[:7]) - now[made.topic] for made in window.forecasts}
    falling = min(changes, key=changes.get)
    happened = mean(sum(t.posts for t in one.topics if t.topic == falling) for one in later)
    console.open(f"trends?at={window.window:%Y-%m-%dT%H:%M:%SZ}&outlook=fall")
    first = card(page, "Expected change").locator("tbody tr").first
    expect(first.locator("a.topic small")).to_have_text(falling)
    expect(first.locator("td").last).to_have_text(str(round(happened)))
    expect(card(page, "Forecast")).to_contain_text("what then happened")

    labelled = results.posts().drop_nulls("label").fill_null("")
    for query, posts in (
        ("", labelled),
        ("?to=2024-01-01T01:00:00Z", labelled.filter(labelled["window"] <= windows[1].start)),
    ):
        console.open(f"classes{query}")
        score = f1_score(posts["label"], posts["class"], labels=posts["label"].unique(), average="macro")
        expect(page.locator(".stat", has_text="Macro-F1").locator("strong")).to_have_text(f"{score:.2f}")
        expect(card(page, "Confusion")).to_contain_text(f"all {len(posts):,} labelled posts")
        expect(card(page, "Confusion").locator("tr")).to_have_count(1 + posts["label"].n_unique())

    console.open("health")
    rejected = card(page, "Rejected records")
    expect(rejected).to_contain_text(f"64 to {REJECTED} of {REJECTED}")
    rejected.get_by_role("button", name="Earlier").click()
    rejected.get_by_role("button", name="Show 95 more").click()
    expect(rejected.locator(".entry").last).to_contain_text(next(results.rejections()).place)

    if not console.folder:
        console.open("tasks")
        page.get_by_role("button", name="New task").click()
        form = page.locator("dialog")
        form.get_by_label("Topics", exact=True).fill("2.5")
        for name, problem in (("default", "already a task"), ("new", "topics is 2.5. Give a whole number.")):
            form.get_by_label("Name", exact=True).fill(name)
            form.get_by_role("button", name="Create").click()
            expect(form.get_by_role("alert")).to_contain_text(problem)


def test_signing_out_forgets_the_token_in_every_tab(page, results):
    token = "a-token-of-sixteen-or-more"
    with served("serve", results.path, env=os.environ | {"TOPICSTORM_TOKEN": token}) as url:
        page.goto(url)
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        other = page.context.new_page()
        other.goto(url)
        other.get_by_role("button", name="Sign out").click()
        for tab in (other, page):
            expect(tab.get_by_label("Token")).to_be_visible()
        assert page.evaluate("localStorage.length") == 0
