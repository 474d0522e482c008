"""One suite for both stores."""

import json
from datetime import UTC, datetime

import pytest

import topicstorm
from tests.support import HOUR, START, mined, post, read_lines, receipt, records
from tests.told import SUMMARY, WINDOWS, told_post
from topicstorm.core.deployment import open_redis
from topicstorm.core.errors import UsageError
from topicstorm.engine.steering import Action
from topicstorm.local.run import Run
from topicstorm.sources.kafka import encode_deletions
from topicstorm.sources.records import parse_records
from topicstorm.store.base import copy_results
from topicstorm.store.folder_writer import FolderWriter
from topicstorm.store.redis import RedisWriter

POSTS = records(3, 150)
SETTINGS = {"window_seconds": HOUR}


@pytest.fixture(params=["folder", "redis"])
def open_writer(request, tmp_path):
    if request.param == "folder":
        return lambda **options: FolderWriter(tmp_path / "results", **options)
    client = open_redis(request.getfixturevalue("redis_url"))
    return lambda **options: RedisWriter(client, "default", **options)


@pytest.fixture(scope="module")
def expected():
    return topicstorm.run(map(json.loads, POSTS), window="1h")


def write(open_writer, lines):
    with open_writer() as writer:
        Run(SETTINGS, [writer]).work_through([parse_records(lines, "line:{}".format)])
    return writer.results


def test_what_was_written_is_read_back(open_writer, expected):
    results = write(open_writer, [*POSTS, b"{", POSTS[0]])
    assert receipt(results) == {"used": 450, "duplicate": 1, "skipped": 0, "rejected": 1, "late": 0}
    assert results.windows() == expected.windows()
    assert results.posts().equals(expected.posts().select(results.posts().columns))
    assert [(one.place, one.record) for one in results.rejections()] == [("line:450", "{")]
    assert (results.summary().state, results.errors()) == ("completed", [])


def test_windows_and_posts_are_read_in_parts(open_writer):
    results = write(open_writer, POSTS)
    assert [window.start for window in results.windows(after=START)] == [START + HOUR, START + 2 * HOUR]
    assert results.posts(START + HOUR)["window"].to_list() == [START + HOUR] * 150
    assert results.posts(START - HOUR).is_empty()


@pytest.mark.parametrize("text", ['"\\\n\r\t\0', "\u2028=1+1", "null", "👩‍👩‍👧 ﷽"])
def test_any_text_comes_back_as_it_went_in(open_writer, text):
    awkward = f"a{text}z"
    [stored] = write(open_writer, [post(awkward, 0, awkward, author=awkward)]).posts().to_dicts()
    assert (stored["id"], stored["text"], stored["author"]) == (awkward,) * 3


def test_a_second_run_replaces_the_first(open_writer):
    revision = write(open_writer, POSTS).summary().revision
    results = write(open_writer, POSTS[:150])
    assert (len(results.windows()), len(results.posts())) == (1, 150)
    assert results.summary().revision != revision


def test_steering_is_replaced_only_when_asked(open_writer):
    write(open_writer, POSTS[:150]).steer(Action(kind="mute", target="rain", at=datetime.now(UTC)))
    with pytest.raises(UsageError, match=r"holds steering.*--replace"):
        write(open_writer, POSTS[:150])
    assert write(lambda: open_writer(replace=True), POSTS[:150]).steering() == []


def test_earlier_results_stay_whole_when_the_input_fails(open_writer, expected):
    results = write(open_writer, POSTS)

    def batches():
        yield parse_records(POSTS[:10], str)
        raise UsageError("cut short")

    with pytest.raises(UsageError, match="cut short"), open_writer() as writer:
        Run(SETTINGS, [writer]).work_through(batches())
    assert (mined(results), receipt(results)) == (mined(expected), receipt(expected))


def test_a_deleted_post_keeps_its_count_and_loses_its_text(open_writer, expected):
    doomed = expected.windows()[0].topics[0].examples[0]
    results = write(open_writer, [*POSTS, *encode_deletions([doomed.id])])
    assert not results.deleted()
    assert results.posts().filter(id=doomed.id).select("text", "author").rows() == [(None, None)]
    topic = results.windows()[0].topics[0]
    assert doomed not in topic.examples
    assert topic.posts == expected.windows()[0].topics[0].posts


def test_themes_and_fits_are_kept_and_grow_with_late_posts(open_writer):
    with open_writer() as writer:
        writer.save_summary(SUMMARY)
        for window in WINDOWS:
            writer.add_window(window, [told_post(window, "a")])
        writer.commit(SUMMARY)
        writer.add_late(START, told_post(WINDOWS[0], "b"))
        writer.commit(SUMMARY)
    results = writer.results
    assert results.posts().select("topic", "theme", "fit").rows() == [("t1", "h1", 0.57)] * 3
    assert [window.themes[0].posts for window in results.windows()] == [11, 60]
    if isinstance(writer, FolderWriter):
        assert [theme["posts"] for theme in read_lines(results.path / "themes.jsonl")] == [11, 60]


def test_a_deleted_post_is_no_headline(open_writer):
    with open_writer() as writer:
        writer.save_summary(SUMMARY)
        writer.add_window(WINDOWS[0], [told_post(WINDOWS[0], "lead")])
        writer.commit(SUMMARY)
        assert writer.results.windows()[0].topics[0].headline.id == "lead"
        writer.delete(["lead"])
        writer.sweep()
    assert not writer.results.deleted() and writer.results.windows()[0].topics[0].headline is None
    if isinstance(writer, FolderWriter):
        assert not any(b"broke" in path.read_bytes() for path in writer.results.path.iterdir())


def test_steering_is_kept_undone_and_copied(open_writer, tmp_path):
    results = write(open_writer, POSTS)
    for name in ("Storm", "Gale"):
        results.steer(Action(kind="rename", target="t1", value=name, at=datetime.now(UTC)))
    results.undo(1)
    with pytest.raises(UsageError, match="no steering action 2"):
        results.undo(2)
    with FolderWriter(tmp_path / "copy") as writer:
        copy_results(results, writer)
    copy = writer.results
    assert [(action.value, action.undone) for action in copy.steering()] == [("Storm", False), ("Gale", True)]
    assert (mined(copy), receipt(copy)) == (mined(results), receipt(results))
