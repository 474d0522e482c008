"""Edits and deleted accounts, from the notice to the stored results. All records are made up."""

import json

import pytest

import topicstorm
from tests.sources.test_platforms import STATUS, TIME, USERS, V1, V2, commit, lines, newer
from topicstorm.sources.records import parse_records

SAYINGS = ["ferry harbour strike crew pickets", "bakery sourdough loaves oven flour"]


def toot(event, content):
    return {"event": event, "payload": json.dumps(STATUS | {"content": content})}


def archived(id, text, edits):
    return {"tweet": V1 | {"id_str": id, "full_text": text, "edit_info": edits}}


VERSIONS = {
    "Mastodon": [toot("update", "Frist"), toot("status.update", "Fisrt"), toot("status.update", "First")],
    "X": [
        {"data": V2 | {"text": "Frist", "edit_history_tweet_ids": ["7"]}},
        {"data": V2 | {"id": "8", "text": "First", "edit_history_post_ids": ["7", "8"]}},
    ],
    "X's archive": [
        archived("8", "First", {"edit": {"editControlInitial": {"editTweetIds": ["7", "8"]}}}),
        archived("7", "Frist", {"initial": {"editTweetIds": ["7", "8"]}}),
    ],
}


def parsed(*records):
    return parse_records(lines(*records).encode().splitlines(), str)


@pytest.mark.parametrize("platform", VERSIONS)
def test_an_edited_post_counts_once_with_its_last_text(tmp_path, platform):
    records = VERSIONS[platform]
    assert parsed(*records).posts["text"].to_list() == ["First"]
    results = topicstorm.run(records, out=tmp_path)
    assert results.posts()["text"].to_list() == ["First"]
    assert (results.summary().read, results.summary().skipped) == (len(records), len(records) - 1)


@pytest.mark.parametrize(
    ("notice", "deletions"),
    [
        ({"data": {"withheld": {"tweet": {"id": "7"}, "withheld_in_countries": ["XY"]}}}, ["7"]),
        ({"status_withheld": {"id": 7, "user_id": 1}}, ["7"]),
        ({"data": {"tweet_edit": {"tweet": {"id": "8"}, "edit_tweet_ids": ["7", "8"]}}}, ["7"]),
        ({"user_delete": {"id": 1, "timestamp_ms": "1"}}, ["account:1"]),
        ({"data": {"user_undelete": {"user": {"id": "1"}}}}, []),
        ({"$type": "error", "error": "ConsumerTooSlow", "message": "Too far behind"}, []),
    ],
)
def test_notices_are_obeyed(notice, deletions):
    batch = parsed(notice)
    assert (batch.deletions, batch.skipped, batch.rejections) == (deletions, 1, {})


def skeet(number, text, is_leaving):
    event = commit(text=text) | {"did": "did:plc:a" if is_leaving else f"did:plc:{number}"}
    event["commit"]["rkey"] = str(number)
    return event | {"time_us": (TIME + number * 1000) * 1000}


def tweet(number, text, is_leaving):
    user = USERS[0] if is_leaving else {"id": f"9{number}", "username": f"user{number}"}
    post = {"id": str(number), "created_at": TIME + number * 1000, "text": text, "author_id": user["id"]}
    return {"data": post, "includes": {"users": [user]}}


LEFT = {
    "did": "did:plc:a",
    "time_us": 1,
    "kind": "account",
    "account": {"active": False, "status": "deleted"},
}
LEAVINGS = {
    "Jetstream": (skeet, LEFT),
    "subscribeEvents": (skeet, newer(LEFT)),
    "X": (tweet, {"data": {"user_delete": {"user": {"id": "1"}}}}),
}


def conversation(write):
    """Half of it is one account's, whose posts alone end in ~~~."""
    return [write(n, f"{SAYINGS[n % 2]} {n}" + " ~~~" * (n % 4 < 2), n % 4 < 2) for n in range(240)]


def traces(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and b"~~~" in path.read_bytes()]


@pytest.mark.parametrize("platform", LEAVINGS)
def test_a_deleted_accounts_posts_are_erased(tmp_path, platform):
    write, notice = LEAVINGS[platform]
    results = topicstorm.run([notice, *conversation(write)], out=tmp_path, window="2m")
    assert (results.summary().used, results.posts()["text"].null_count()) == (240, 120)
    assert traces(tmp_path) == []


@pytest.mark.parametrize("platform", LEAVINGS)
def test_they_are_erased_from_windows_that_have_closed(tmp_path, platform):
    write, notice = LEAVINGS[platform]
    with topicstorm.Monitor(out=tmp_path, window="2m") as monitor:
        monitor.add(conversation(write))
        assert "windows.jsonl" in traces(tmp_path)
        monitor.add([notice])
    assert traces(tmp_path) == []
    assert topicstorm.open_results(tmp_path).posts()["text"].count() == 120
