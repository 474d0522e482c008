"""Adding to a folder, and what may replace one."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

import topicstorm as api
from tests.formats.test_format_1 import unpacked
from tests.local.support import assert_files_agree, follow
from tests.support import HOUR, START, mined, post, receipt, records, topicstorm, write_lines
from topicstorm.engine.steering import Action
from topicstorm.sources.kafka import encode_deletions
from topicstorm.store.folder_writer import FolderWriter

POSTS = records(4, 150)


def run(lines, out=None, **options):
    return api.run(map(json.loads, lines), out=out, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def steer(results, **action):
    results.steer(Action(**action, at=datetime.now(UTC)))


@pytest.fixture(scope="module")
def first_half(tmp_path_factory):
    return run(POSTS[:370], tmp_path_factory.mktemp("half"), window="1h", keywords=7).path


@pytest.fixture
def folder(first_half, tmp_path):
    return shutil.copytree(first_half, tmp_path / "results")


def test_the_command_adds_to_a_folder_with_its_settings(folder, tmp_path):
    assert [window.partial for window in api.open_results(folder).windows()] == [False, False, True]
    today = write_lines(tmp_path / "today.jsonl", POSTS[100:])
    assert "270 duplicate" in topicstorm("run", today, "--out", folder, "--continue").stdout
    results = api.open_results(folder)
    assert mined(results) == mined(run(POSTS, window="1h", keywords=7))
    assert receipt(results)["late"] == 0
    assert_files_agree(folder)

    assert "several runs" in topicstorm("run", today, "--out", folder, status=2).stderr
    assert "were replaced" in topicstorm("run", today, "--out", folder, "--replace").stdout
    assert receipt(results)["used"] == 500


def test_the_settled_part_of_the_history_is_not_written_again(folder):
    before = (folder / "posts.jsonl").stat().st_ino, (folder / "posts.jsonl").read_bytes().splitlines()[:300]
    run(POSTS[370:], folder, resume=True)
    assert (
        (folder / "posts.jsonl").stat().st_ino,
        (folder / "posts.jsonl").read_bytes().splitlines()[:300],
    ) == before


def test_continuing_an_empty_folder_starts_it(tmp_path):
    assert receipt(run(POSTS[:50], tmp_path / "new", resume=True))["used"] == 50


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (POSTS[370:], {"window": "2h"}, "made with --window 1h, not 2h"),
        (POSTS[370:], {"topics": 5}, "made with no --topics"),
        (POSTS[370:], {"replace": True}, "Choose one"),
        ([b'{"colour": "red"}'], {}, "no usable post"),
    ],
)
def test_a_mistake_changes_nothing(folder, lines, options, message):
    before = contents(folder)
    with pytest.raises(api.UsageError, match=message):
        run(lines, folder, resume=True, **options)
    assert contents(folder) == before


def test_steering_is_never_lost_unasked_and_applies_to_what_follows(folder):
    results = api.open_results(folder)
    word, corrected = (
        results.windows()[-1].topics[0].words[0],
        results.posts(START + 2 * HOUR).row(0, named=True),
    )
    steer(results, kind="mute", target=word)
    steer(results, kind="correct", target=corrected["id"], window=corrected["window"], value="mended")
    with pytest.raises(api.UsageError, match=r"holds steering.*--continue.*--replace"):
        run(POSTS, folder)
    run([*POSTS[370:], post("again", 4 * HOUR - 1, corrected["text"])], folder, resume=True)
    assert [window.muted for window in results.windows()] == [[], [], [word], [word]]
    assert results.posts().filter(id="again")["class"].to_list() == ["mended"]
    assert run(POSTS, folder, replace=True).steering() == []


def test_steering_that_comes_during_a_run_is_kept_too(folder):
    def posts():
        yield from map(json.loads, POSTS)
        steer(api.open_results(folder), kind="mute", target="rain")

    with pytest.raises(api.UsageError, match="holds steering"):
        api.run(posts(), out=folder)
    assert len(api.open_results(folder).steering()) == 1


def test_a_live_folder_is_neither_replaced_unasked_nor_shared(tmp_path):
    follow(tmp_path, POSTS[:50])
    with pytest.raises(api.UsageError, match="live stream"):
        run(POSTS, tmp_path)
    source = write_lines(tmp_path / "more.jsonl", POSTS)
    with FolderWriter(tmp_path, live=True):
        refusal = topicstorm("run", source, "--out", tmp_path, "--replace", status=2).stderr
    assert "is being written by another run" in refusal
    assert receipt(api.open_results(tmp_path))["used"] == 50


def test_a_live_stream_replaces_plain_results_only_once_it_gives_a_record(folder):
    before = contents(folder)
    with pytest.raises(api.UsageError, match="left as they are"):
        follow(folder, [])
    assert contents(folder) == before
    assert receipt(follow(folder, POSTS[:10]))["used"] == 10


def test_a_folder_with_no_state_or_an_edited_one_is_refused(folder, tmp_path):
    (tmp_path / "old").mkdir()
    with pytest.raises(api.UsageError, match=r"cannot be continued.*--replace"):
        follow(unpacked("live", tmp_path / "old") / "results", POSTS)
    (folder / "events.jsonl").write_text("")
    with pytest.raises(api.UsageError, match=r"events\.jsonl was changed"):
        run(POSTS, folder, resume=True)


def test_tables_that_each_number_their_rows_lose_nothing_and_keep_how_they_are_read(tmp_path):
    for name in "ab":
        rows = (f"{n},2024-01-01 10:{n:02}:00,Post {name} says {n}\n" for n in range(1, 41))
        (tmp_path / f"{name}.csv").write_text("id,created_at,text\n" + "".join(rows))
    out = tmp_path / "results"
    api.run(tmp_path / "a.csv", out=out, window="1h", reading=api.ReadOptions(timezone="Europe/Paris"))
    for name in "ba":
        results = api.run(tmp_path / f"{name}.csv", out=out, resume=True)
    assert receipt(results) == {"used": 80, "duplicate": 40, "skipped": 0, "rejected": 0, "late": 0}
    assert [(window.window.hour, window.posts) for window in results.windows()] == [(9, 80)]


def test_untimed_posts_in_turn_equal_one_run(tmp_path):
    posts = [{"id": str(n), "text": json.loads(line)["text"]} for n, line in enumerate(POSTS[:300])]
    api.run(posts[:120], out=tmp_path)
    results, whole = api.run(posts[120:], out=tmp_path, resume=True), api.run(posts)
    assert results.posts().equals(whole.posts())
    assert results.windows() == whole.windows()


@pytest.mark.parametrize("is_live", [False, True])
def test_a_file_with_no_times_takes_none_from_the_folder(tmp_path, is_live):
    out, first = tmp_path / "results", [{"text": "Ferry strike", "created_at": "2024-01-01T10:00:00Z"}]
    if is_live:
        with api.Monitor(out=out) as monitor:
            monitor.add(first)
    else:
        api.run(first, out=out)
    (tmp_path / "b.csv").write_text("text,when\nFares are up,2025\n")
    with pytest.raises(api.UsageError, match=r"b\.csv gives its posts no times.*--time-column"):
        api.run(tmp_path / "b.csv", out=out, resume=True)
    results = api.run(tmp_path / "b.csv", out=out, resume=True, reading=api.ReadOptions(time_column="when"))
    assert [window.window.year for window in results.windows()] == [2024, 2025]
    assert results.summary().read == 2


def test_a_file_with_times_joins_an_untimed_folder_only_without_them(tmp_path):
    api.run(["Ferry strike"], out=tmp_path)
    with pytest.raises(api.UsageError, match="--time-column none"):
        run(POSTS[:5], tmp_path, resume=True)
    results = run(POSTS[:5], tmp_path, resume=True, reading=api.ReadOptions(time_column="none"))
    assert [(window.window.year, window.posts) for window in results.windows()] == [(1970, 6)]


def test_a_monitor_gives_an_untimed_post_its_arrival_and_not_the_folders_last_time(tmp_path):
    run(POSTS[:5], tmp_path, window="1h")
    before = datetime.now(UTC)
    with api.Monitor(out=tmp_path) as monitor:
        monitor.add(["Fares are up"])
    last = monitor.results.windows()[-1]
    assert last.posts == 1
    assert last.window >= before.replace(minute=0, second=0, microsecond=0)


def test_a_later_deletion_erases_a_settled_post_and_one_of_the_open_window(folder):
    results = api.open_results(folder)
    doomed = [results.windows()[at].topics[0].examples[0].id for at in (0, -1)]
    run(encode_deletions(doomed), folder, resume=True)
    run(POSTS[370:], folder, resume=True)
    gone = results.posts().filter(results.posts()["id"].is_in(doomed))
    assert gone.select("text", "author").rows() == [(None, None)] * 2
    for name in ("windows.jsonl", "topics.jsonl"):
        assert not any(f'"id":"{post}"' in (folder / name).read_text() for post in doomed)
    assert_files_agree(folder)


def test_damaged_state_gets_one_line_and_the_results_stay(folder, tmp_path):
    with closing(sqlite3.connect(folder / "topicstorm.db")) as database, database:
        database.execute("UPDATE parts SET value = x'00' WHERE name = 'engine/past'")
    source, posts = write_lines(tmp_path / "more.jsonl", POSTS[370:]), (folder / "posts.jsonl").read_bytes()
    shown = topicstorm("run", source, "--out", folder, "--continue", status=1).stderr
    assert "The stored state is damaged" in shown.splitlines()[-1] and "Traceback" not in shown
    assert (folder / "posts.jsonl").read_bytes() == posts
