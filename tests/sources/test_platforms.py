"""The platforms' own records. Those written here are made up, in each platform's shape."""

import io
import json
import zipfile
from datetime import UTC, datetime

import pytest

from tests.support import shared

TIME = 1_704_067_200_000
ISO, TWITTER = "2024-01-01T00:00:00.000Z", "Mon Jan 01 00:00:00 +0000 2024"
LONG = "The whole of a long text #flood"
V1 = {"id": 7, "id_str": "7", "created_at": TWITTER, "user": {"screen_name": "ana"}, "lang": "en"}
V2 = {"id": "7", "created_at": ISO, "author_id": "1", "lang": "en"}
USERS = [{"id": "1", "username": "ana"}, {"id": "2", "username": "bo"}]
RETWEETED = [{"type": "retweeted", "id": "6"}]
STATUS = {"id": "7", "created_at": ISO, "account": {"acct": "ana"}, "language": "en"}
TOOT = '<p>The whole of a long text <a href="https://example.org/t">#<span>flood</span></a></p>'


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def commit(operation="create", collection="app.bsky.feed.post", **record):
    change = {"operation": operation, "collection": collection, "rkey": "k", "record": record}
    return {"did": "did:plc:a", "time_us": TIME * 1000, "kind": "commit", "commit": change}


def newer(event):
    """The same event in Jetstream's subscribeEvents protocol."""
    time = datetime.fromtimestamp(event["time_us"] / 1e6, UTC).isoformat()
    payload = {"$type": f"network.bsky.jetstream.subscribeEvents#{event['kind']}", "seq": 1, "time": time}
    payload |= event.get("commit") or {"account": event.get("account")}
    return {"$type": "message", "payload": payload | {"did": event["did"]}}


@pytest.mark.parametrize(
    "record",
    [
        V1 | {"text": "The whole…", "extended_tweet": {"full_text": LONG}},
        V1 | {"full_text": LONG},
        {"tweet": V1 | {"full_text": LONG}},
        {"statuses": [V1 | {"text": LONG}], "search_metadata": {}},
        {"data": V2 | {"text": "The whole…", "note_tweet": {"text": LONG}}, "includes": {"users": USERS}},
        {"data": V2 | {"text": "The whole…", "note_post": {"text": LONG}}, "includes": {"users": USERS}},
        {"data": [V2 | {"text": LONG}], "includes": {"users": USERS}, "meta": {}},
        V2 | {"text": LONG, "author": USERS[0], "edit_history_tweet_ids": ["7"]},
        {"id": 7, "date": ISO, "rawContent": LONG, "renderedContent": "", "user": USERS[0], "lang": "en"},
        STATUS | {"content": TOOT},
        STATUS | {"content": "", "reblog": STATUS | {"id": "6", "content": TOOT}},
        {"event": "update", "payload": json.dumps(STATUS | {"content": TOOT})},
        STATUS | {"content": "<p>The whole of a long text</p>", "tags": [{"name": "flood"}]},
    ],
)
def test_every_platform_gives_the_same_post(read, record):
    assert read(lines(record)).posts.rows() == [("7", TIME, LONG, None, "ana", "en", None)]


@pytest.mark.parametrize(
    "record",
    [
        V1
        | {
            "text": "RT @bo: The whole…",
            "retweeted_status": {"user": {"screen_name": "bo"}, "extended_tweet": {"full_text": LONG}},
        },
        {
            "data": V2 | {"text": "RT @bo: The whole…", "referenced_tweets": RETWEETED},
            "includes": {"users": USERS, "tweets": [{"id": "6", "text": LONG, "author_id": "2"}]},
        },
        {
            "data": V2 | {"text": "RT @bo: The whole…", "referenced_posts": RETWEETED},
            "includes": {
                "users": USERS,
                "posts": [{"id": "6", "note_post": {"text": LONG}, "author_id": "2"}],
            },
        },
        V2 | {"text": "RT…", "referenced_tweets": [RETWEETED[0] | {"text": LONG, "author": USERS[1]}]},
    ],
)
def test_a_retweet_has_the_whole_of_its_original(read, record):
    assert read(lines(record)).posts.select("id", "text").rows() == [("7", f"RT @bo: {LONG}")]


@pytest.mark.parametrize("protocol", [dict, newer])
def test_bluesky_takes_declared_tags_and_distrusts_a_device_clock(read, protocol):
    event = commit(text="Rising", tags=["flood"], langs=["en"], createdAt="2099-01-01T00:00:00Z")
    found = read(lines(protocol(event)))
    uri = "at://did:plc:a/app.bsky.feed.post/k"
    assert found.posts.rows() == [(uri, TIME, "Rising #flood", None, "did:plc:a", "en", None)]


def test_blueskys_search_and_feeds(read):
    record = {
        "text": "Rising",
        "createdAt": ISO,
        "langs": ["en"],
        "facets": [{"features": [{"tag": "flood"}]}],
    }
    view = {"uri": "at://a/1", "author": {"did": "did:plc:a"}, "record": record}
    found = read(lines({"posts": [view], "cursor": "1"}, {"feed": [{"post": view}]}))
    assert found.posts.rows() == [("at://a/1", TIME, "Rising #flood", None, "did:plc:a", "en", None)] * 2


def test_notices_are_skipped_and_deletions_name_their_post(read):
    found = read(
        lines(
            commit(text=""),  # Only a picture.
            commit(collection="app.bsky.feed.like"),
            commit("delete"),
            {"did": "did:plc:a", "time_us": 1, "kind": "identity"},
            {"limit": {"track": 5}},
            {"disconnect": {"code": 4}},
            {"delete": {"status": {"id": 8, "id_str": "8"}}},
            {"data": {"delete": {"tweet": {"id": "9"}}}},
            {"event": "delete", "payload": "10"},
            STATUS | {"content": "A secret", "visibility": "direct"},
        )
    )
    assert (found.column("text"), found.skipped, found.rejections) == ([""], 9, [])
    assert found.deletions == ["at://did:plc:a/app.bsky.feed.post/k", "8", "9", "10"]


def test_an_account_archive_gives_its_tweets_and_never_its_messages(read):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        tweets = json.dumps([{"tweet": V1 | {"full_text": LONG}}], indent=2)
        archive.writestr("data/tweets.js", f"window.YTD.tweets.part0 = {tweets}")
        archive.writestr("data/direct-messages.json", lines({"text": "A secret"}))
    assert read(packed.getvalue()).column("text") == [LONG]


@pytest.mark.parametrize(
    ("name", "posts", "skipped", "rejected"),
    [
        ("twitter_v1_sample_stream.jsonl", 209, 28, 0),
        ("twitter_v2_search_page_twarc2.jsonl", 100, 0, 0),
        ("twitter_v2_stream_twarc2.jsonl", 7, 0, 1),
        ("twitter_archive_tweets.js", 120, 0, 0),
        ("snscrape.jsonl", 100, 0, 0),
        ("mastodon_stream.jsonl", 48, 0, 0),
        ("csv_kaggle_airline.csv", 200, 0, 0),
        ("csv_excel_airline.csv", 200, 0, 0),
        ("csv_sentiment140.csv", 200, 0, 0),
        ("csv_sentiment140_cr.csv", 200, 0, 0),
    ],
)
def test_real_captures(read, name, posts, skipped, rejected):
    found = read(shared(f"formats/{name}"))
    assert (found.posts["id"].n_unique(), found.skipped, len(found.rejections)) == (posts, skipped, rejected)
    assert found.posts["time"].min() > 1_150_000_000_000 and not found.posts["time"].has_nulls()


def test_a_real_jetstream_capture(read):
    found = read(shared("formats/bluesky_jetstream.jsonl"))
    assert len(found.posts) > 0 and len(found.posts) + found.skipped == 152 and not found.rejections
