"""--by, authors and floods, from the input to the stored windows."""

import csv
import json
import random
from collections import Counter

import polars as pl
import pytest

from tests.stream.rig import Rig, embedded
from tests.support import HOUR, START, mined, records, write_lines
from topicstorm import api
from topicstorm.brief.compose import compose_brief
from topicstorm.brief.markdown import as_markdown
from topicstorm.core.deployment import open_redis
from topicstorm.core.errors import UsageError
from topicstorm.mining import window as mining
from topicstorm.posts import group_columns
from topicstorm.sources.files import ReadOptions, read_files, read_iterable
from topicstorm.sources.kafka import encode_posts
from topicstorm.stream import reporting
from topicstorm.web.tables import write_tables

BY = ["desk", "user.town"]
SPAM = "Claim your free golden coins today at our lucky casino"


def generated(windows=3, size=300):
    """Weather posts are mostly from the north desk. The town tells nothing."""
    rng, posts = random.Random(0), list(map(json.loads, records(windows, size)))
    for post in posts:
        north = rng.random() < (0.9 if post.get("label") == "weather" else 0.2)
        post |= {"desk": "north" if north else "south", "user": {"town": rng.choice("abc")}, "pin": "s3cr3t"}
    return posts


def extra(count, text, author=None, hour=1):
    return [
        {
            "id": f"x{n}",
            "created_at": START + hour * HOUR + n % HOUR,
            "text": text(n),
            "author": author or f"b{n}",
        }
        for n in range(count)
    ]


def assert_groups_match_posts(results):
    by = results.summary().task.by
    for window in results.windows():
        posts = results.posts(window.start).with_columns(group_columns(by))
        for topic in [window, *window.topics]:
            own = posts if topic is window else posts.filter(topic=topic.topic)
            assert topic.groups == {column: Counter(own[column].drop_nulls().to_list()) for column in by}


def test_groups_are_counted_told_and_exported_and_no_other_column_is_stored(tmp_path):
    results = api.run(generated(), window="1h", by=BY, out=tmp_path / "out")
    assert_groups_match_posts(results)
    assert not any(b"s3cr3t" in path.read_bytes() for path in (tmp_path / "out").iterdir() if path.is_file())
    desks, towns = compose_brief(results).breakdowns
    weather = results.posts().filter(label="weather")["topic"].drop_nulls().mode()[0]
    assert next(group for group in desks.groups if group.value == "north").leanings[0].topic == weather
    assert not any(group.leanings for group in towns.groups)

    write_tables(results, tmp_path)
    write_tables(results, tmp_path)  # It knows its own export.
    topics, groups, posts = (
        list(csv.DictReader((tmp_path / f"{name}.csv").read_text("utf-8-sig").splitlines()))
        for name in ("topics", "groups", "posts")
    )
    first = results.windows()[0].topics[0]
    assert topics[0]["by_desk"] == "; ".join(f"{desk}: {n}" for desk, n in first.groups["desk"].items())
    assert topics[0]["classes"].startswith(next(iter(first.classes), ""))
    assert (groups[0]["name"], int(groups[0]["posts"])) == (first.name, max(first.groups["desk"].values()))
    assert Counter(post["by_desk"] for post in posts) == Counter(post["desk"] for post in generated())


def test_late_posts_and_a_continued_run_keep_their_groups(tmp_path):
    posts = generated()
    api.run(posts[:700:2], window="1h", by=BY, out=tmp_path)
    results = api.run(posts[1:700:2] + posts[700:], out=tmp_path, resume=True)
    assert results.summary().late > 100
    assert [sum(window.groups["desk"].values()) for window in results.windows()] == [300] * 3
    assert_groups_match_posts(results)


def test_the_cluster_s_steps_give_the_same_groups_from_what_produce_sends(redis_url, monkeypatch):
    monkeypatch.setattr(reporting, "LATE_SECONDS", 0)
    posts = sorted(generated(3, 100) + extra(60, lambda n: f"{SPAM} {n}"), key=lambda post: post["id"] < "x")
    batch, *_ = read_iterable(posts, ReadOptions(by=tuple(BY)))
    sent = encode_posts(batch.posts.sort("time"), BY)
    assert not any(b"s3cr3t" in record for record in sent)
    rig = Rig(open_redis(redis_url), partitions=1, by=BY)
    rig.produce(sent)
    results, expected = rig.finish(size=70), embedded([json.dumps(post) for post in posts], by=BY)
    assert mined(results) == mined(expected)
    assert compose_brief(results).floods == compose_brief(expected).floods != []
    rig.produce([json.dumps(post | {"id": f"late {post['id']}"}).encode() for post in generated(1, 100)])
    assert sum(rig.finish().windows()[0].groups["desk"].values()) == 200
    assert_groups_match_posts(results)


def test_past_the_limit_the_smallest_groups_are_other():
    posts = [post | {"desk": f"d{n}" if n % 2 else "main"} for n, post in enumerate(generated(2))]
    results = api.run(posts, window="1h", by="desk")
    for window in results.windows():
        desks = window.groups["desk"]
        assert (len(desks), desks["main"], desks["other"]) == (101, 150, 51)
    assert compose_brief(results).breakdowns[0].groups[1].posts == 201


@pytest.mark.parametrize(
    ("name", "content", "by", "values"),
    [
        ("a.csv", "text,Air Line\nOne post, Delta \nTwo posts,NA\n", "air line", ["Delta", None]),
        ("a.csv", "text,stars\nOne post,4.0\nTwo posts,4\n", "stars", ["4", "4"]),
        ("a.csv", "text,username\nOne post,ann\n", "author", ["ann"]),
        ("a.jsonl", '{"text": "A", "x": [{"y": true}]}\n{"text": "B", "x": 3}\n', "x[0].y", ["true", None]),
        ("a.jsonl", '{"text": "A", "a.b": 1.0}\n{"text": "B", "a": {"b": 2}, "c": NaN}\n', "a.b", ["1", "2"]),
        ("a.json", '{"data": [{"text": "A", "x": "p"}, {"text": "B", "x": "q"}]}\n', "x", ["p", "q"]),
        (
            "a.jsonl",
            '{"data": [{"id": 1, "x": "p"}, {"id": 2, "text": "B", "x": "q"}]}\n' * 2,
            "x",
            ["q", "q"],
        ),
        ("a.jsonl", '{"body": "A", "x": "p", "comments": [{"body": "B", "x": "q"}]}\n' * 2, "x", ["p", "p"]),
    ],
)
def test_a_column_is_read_as_people_save_it(tmp_path, name, content, by, values):
    (tmp_path / name).write_text(content)
    batch, *_ = read_files([tmp_path / name], ReadOptions(by=(by,)))
    assert batch.posts["groups"].to_list() == [[value] for value in values]


def test_a_path_reaches_into_a_frame():
    frame = pl.DataFrame({"text": ["One post"], "user": [{"town": "Ely"}]})
    batch, *_ = read_iterable(frame, ReadOptions(by=("user.town",)))
    assert batch.posts["groups"].to_list() == [["Ely"]]


@pytest.mark.parametrize(
    "posts", [[{"text": "One", "desk": "a"}], pl.DataFrame({"text": ["One"], "desk": "a"})]
)
def test_a_misspelled_column_is_refused(posts):
    with pytest.raises(UsageError, match="dsek"):
        api.run(posts, by=["dsek"])


@pytest.mark.parametrize("sample_size", [6000, 20])
def test_one_text_repeated_is_told_even_if_mining_never_saw_it(sample_size, monkeypatch):
    monkeypatch.setattr(mining, "SAMPLE_SIZE", sample_size)
    flood = extra(2000, lambda n: f"@user{n} {SPAM} {n} https://example.org/{n}")
    brief = compose_brief(api.run(generated() + flood, window="1h"))
    [told] = brief.floods
    assert told.posts == 2000 and SPAM in told.example.text and "2,000 accounts" in told.text
    assert not brief.quiet and SPAM in as_markdown(brief)


def varied(n):
    return f"{SPAM} {'bcdfg'[n % 5]}a{'klmnprst'[n // 5 % 8]}o{'vwxyz'[n // 40]}"


@pytest.mark.parametrize(("author", "flag"), [(None, "flood"), ("promoter", "campaign")])
def test_a_template_or_one_account_s_story_is_flagged(author, flag):
    results = api.run(generated() + extra(200, varied, author), window="1h")
    [topic] = (topic for window in results.windows() for topic in window.topics if topic.flag)
    assert topic.flag == flag and topic.posts >= 200
    assert [(one.author, one.posts) for one in topic.top_authors] == [("promoter", 200)] * bool(author)
    assert topic.concentration > 0.9 if author else topic.concentration < 0.1
    assert [one.topic for one in compose_brief(results).floods] == [topic.topic]


def test_a_stream_from_one_account_is_no_campaign():
    results = api.run([post | {"author": "newsroom"} for post in generated()], window="1h")
    assert {topic.flag for window in results.windows() for topic in window.topics} == {None}


def test_deleted_posts_leave_neither_a_flood_s_text_nor_their_author(tmp_path):
    spam = (
        extra(60, lambda n: f"{SPAM} {n}", "promoter") + extra(260, lambda n: varied(n - 60), "promoter")[60:]
    )
    api.run(generated() + spam, window="1h", out=tmp_path / "out")
    assert b"promoter" in (tmp_path / "out" / "topics.jsonl").read_bytes()
    notices = [json.dumps({"delete": {"status": {"id_str": post["id"]}}}).encode() for post in spam]
    api.run(write_lines(tmp_path / "notices.jsonl", notices), out=tmp_path / "out", resume=True)
    for name in ("windows", "topics", "posts"):
        stored = (tmp_path / "out" / f"{name}.jsonl").read_text()
        assert "promoter" not in stored and SPAM not in stored
