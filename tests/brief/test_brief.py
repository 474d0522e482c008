"""The brief, from written-out windows, so that telling is tested apart from mining."""

from datetime import UTC, datetime

import httpx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from tests.support import HOUR, START, topicstorm
from tests.told import SUMMARY, WINDOWS, write_told
from topicstorm.brief.compose import compose_brief, read_period
from topicstorm.brief.leanings import find_leanings
from topicstorm.brief.markdown import as_markdown
from topicstorm.brief.period import Period
from topicstorm.brief.wording import one_line
from topicstorm.core.deployment import open_redis
from topicstorm.core.errors import UsageError
from topicstorm.engine.steering import Action
from topicstorm.results import Example, Flood
from topicstorm.settings import Task
from topicstorm.store.base import copy_results
from topicstorm.store.folder_writer import FolderWriter
from topicstorm.store.redis import RedisWriter
from topicstorm.web.server import serving
from topicstorm.web.sites import RunSite

TOPIC = WINDOWS[0].topics[1]


def window(hour, topics, posts=1000, **more):
    start = datetime.fromtimestamp(START + hour * HOUR, UTC)
    return replace(WINDOWS[0], window=start, posts=posts, texts=posts, topics=topics, themes=[], **more)


def brief_of(folder, windows, *period):
    with FolderWriter(folder) as writer:
        for one in windows:
            writer.add_window(one, [])
        writer.save_summary(SUMMARY)
    return compose_brief(writer.results, *period)


def test_it_tells_what_is_new_grew_and_ended_with_the_evidence(tmp_path):
    brief = compose_brief(write_told(tmp_path))
    assert [(story.name, story.change) for story in (*brief.new, *brief.grew, *brief.ended)] == [
        ("Ballot", "Appeared 2024-01-01 01:00: 0% of posts before, 20% now."),
        ("Flood", "Surged 2024-01-01 01:00: 10% of posts before, 60% now; new words: levee."),
        ("Strike", "Gone by 2024-01-01 01:00: 30% of posts before, 0% now."),
    ]
    assert [(story.topic, story.arc) for story in brief.stories[:2]] == [("t1", [10, 60]), ("t2", [30, 0])]
    assert not brief.quiet


def test_a_period_is_set_against_the_one_before(tmp_path):
    brief = compose_brief(write_told(tmp_path), START + HOUR)
    assert brief.stories[0].figures == "60 posts (60%, from 10% in the period before)."
    assert brief.ended[0].figures == "30 posts (30%) in the period before."


@pytest.mark.parametrize(
    ("later", "grew"), [([50, 45, 55], False), ([150, 140, 160], True), ([40, 50, 400], False)]
)
def test_steady_growth_is_told_and_a_period_without_change_is_quiet(tmp_path, later, grew):
    sizes = [48, 52, 50, *later]
    windows = [window(hour, [replace(TOPIC, posts=size, texts=size)]) for hour, size in enumerate(sizes)]
    brief = brief_of(tmp_path, windows, START + 3 * HOUR)
    assert (bool(brief.grew), brief.quiet, "A quiet period" in as_markdown(brief)) == (
        grew,
        not grew,
        not grew,
    )


def test_a_period_with_no_posts_says_so(tmp_path):
    brief = compose_brief(write_told(tmp_path), START + 9 * HOUR)
    assert brief.quiet and "no posts" in brief.lead[0] and not brief.stories


def test_a_date_is_its_whole_day_in_the_task_s_zone():
    task = Task(window_seconds=HOUR, window_zone="Europe/Paris")
    assert read_period(task, "2024-01-01", "2024-01-01") == (START - HOUR, START + 23 * HOUR)
    assert read_period(task, "2024-01-01T01:30Z", str(START + HOUR)) == (START + HOUR, START + 2 * HOUR)
    for last, days in {
        "2024": 366,
        "2024-02": 60,
        "February 2024": 60,
        "2 Jan 2024": 2,
        "20240102": 2,
    }.items():
        assert read_period(task, None, last) == (None, START + (24 * days - 1) * HOUR)
    for first, last in (("soon", None), ("2024-01-02", "2024-01-01")):
        with pytest.raises(UsageError, match="from"):
            read_period(task, first, last)


def test_the_command_redis_and_http_give_the_same_steered_page(tmp_path, redis_url):
    results = write_told(tmp_path)
    results.steer(Action(kind="rename", target="t1", value="High water", at=datetime.now(UTC)))
    page = as_markdown(compose_brief(results, START + HOUR))
    assert "**High water**" in page
    with RedisWriter(open_redis(redis_url), "default") as writer:
        writer.save_summary(SUMMARY)
        copy_results(results, writer)
    for source in ([tmp_path], ["--redis", redis_url]):
        assert topicstorm("brief", *source, "--from", "2024-01-01 01:00", encoding="utf-8").stdout == page
    with serving(RunSite(results), "127.0.0.1", 0) as url:
        route, period = f"{url.rstrip('/')}/api/tasks/default/brief", {"from": START + HOUR}
        assert httpx.get(f"{route}.md", params=period).text == page
        assert httpx.get(route, params=period).json()["new"][0]["name"] == "Ballot"


PIECES = [*"\\`*_[]()<>|~#!&;:-+=$ \n\x1b", "a", "1.", "&lt;", "<b>", "http://x.org", "www.x.org", "    "]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(one_line))
def test_users_text_stays_text(tmp_path_factory, text):
    def parsed(text):
        groups = {text: {text: 30}}
        topic = replace(TOPIC, name=text, words=[text], headline=Example("1", f"{text} a"), groups=groups)
        page = as_markdown(brief_of(tmp_path_factory.mktemp("text"), [window(0, [topic], groups=groups)]))
        blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(page)
        tokens = [token for block in blocks for token in block.children or [block]]
        return [token.type for token in tokens], "".join(token.content for token in tokens)

    (kinds, shown), (plain_kinds, plain) = parsed(text), parsed("xyz")
    assert (kinds, shown) == (plain_kinds, plain.replace("xyz", one_line(text)))


def dealt(rng, lift=1.0, copies=1, floods=()):
    """Twenty stories of falling size over eight desks. The first story has a `lift` at the first desk."""
    rates = np.outer(300 / np.arange(1, 21), 1 / np.arange(1, 9)) / copies
    rates[0, 0] *= lift
    counts = rng.poisson(rates) * copies

    def groups(row):
        return {"desk": {f"d{desk}": int(posts) for desk, posts in enumerate(row) if posts}}

    topics = [
        replace(TOPIC, topic=f"t{n}", posts=int(row.sum()), copies=copies, groups=groups(row))
        for n, row in enumerate(counts)
    ]
    totals = groups(counts.sum(axis=0))
    totals["desk"]["d0"] += sum(flood.posts for flood in floods)
    return Period([window(0, topics, groups=totals, floods=list(floods))])


@pytest.mark.parametrize("copies", [1, 5])
def test_groups_that_tell_nothing_seldom_raise_an_alarm(copies):
    rng = np.random.default_rng(0)
    assert sum(bool(find_leanings(dealt(rng, copies=copies))) for _ in range(200)) <= 4


def test_a_true_leaning_is_found_with_its_size():
    leaning = find_leanings(dealt(np.random.default_rng(0), lift=3))[0]
    assert (leaning.topic, leaning.value) == ("t0", "d0") and 1.7 < leaning.ratio < 2.2
    assert leaning.text.endswith("as common where desk is d0")


def test_a_flood_in_one_group_gives_the_others_no_leaning():
    groups = {"desk": {"d0": 9000}}
    flood = Flood(fingerprint="1", posts=9000, authors=None, topic=None, example=None, groups=groups)
    assert not find_leanings(dealt(np.random.default_rng(0), floods=[flood]))
