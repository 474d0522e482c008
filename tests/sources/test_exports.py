"""What apps and collectors export. All of it is made up, in each one's shape."""

import io
import json
import zipfile

import pytest

from tests.sources.test_platforms import ISO, TIME, TWITTER, V1, lines
from topicstorm import UsageError
from topicstorm.sources import containers, documents

TEXT, SECONDS = "The ferry is late #strike", TIME // 1000
PUBLIC = ["https://www.w3.org/ns/activitystreams#Public"]
TELEGRAM = {"id": 7, "type": "message", "date": "2024-01-01T03:00:00", "date_unixtime": str(SECONDS)}
TELEGRAM |= {"from": "kim", "text": ["The ferry is late ", {"type": "hashtag", "text": "#strike"}]}
PIN = {"id": 8, "type": "service", "date": ISO, "action": "pin_message", "message_id": 7, "text": ""}
NOTE = {"id": "7", "published": ISO, "attributedTo": "kim", "content": f"<p>{TEXT}</p>", "summary": None}
COMMENT = {"id": "7", "snippet": {"textOriginal": TEXT, "authorDisplayName": "kim", "publishedAt": ISO}}
FACEBOOK = {"timestamp": SECONDS, "data": [{"post": TEXT}], "title": "Kim updated her status."}


def tweet(text, name="kim", **legacy):
    user = {"user_results": {"result": {"core": {"screen_name": name}}}}
    return {"rest_id": "7", "core": user, "legacy": {"full_text": text, "created_at": TWITTER, **legacy}}


def captured(data):
    return {"source_platform": "example.com", "timestamp_collected": 1, "id": 1, "data": data}


def activity(kind, to, content):
    return {"type": kind, "actor": "kim", "to": to, "cc": [], "object": content}


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


EXPORTS = {
    "Telegram": {"name": "Port", "type": "public_channel", "id": 1, "messages": [PIN, TELEGRAM]},
    "all of Telegram": {"about": "", "chats": {"about": "", "list": [{"id": 1, "messages": [TELEGRAM]}]}},
    "outbox": {
        "orderedItems": [
            activity("Create", PUBLIC, NOTE),
            activity("Create", ["https://example.org/lee"], NOTE | {"content": "A secret"}),
            activity("Announce", PUBLIC, "https://example.org/6"),
        ]
    },
    "yt-dlp": {
        "title": "A video",
        "description": "Of the port",
        "comments": [{"id": "7", "text": TEXT, "author": "kim", "timestamp": SECONDS}],
    },
    "YouTube": {"kind": "list", "items": [{"kind": "thread", "snippet": {"topLevelComment": COMMENT}}]},
    "Reddit": {
        "kind": "Listing",
        "data": {
            "children": [
                {"kind": "t1", "data": {"id": "7", "body": TEXT, "author": "kim", "created_utc": SECONDS}}
            ]
        },
    },
    "X": captured(tweet("The ferry…") | {"note_tweet": {"note_tweet_results": {"result": {"text": TEXT}}}}),
    "X, limited": captured({"__typename": "TweetWithVisibilityResults", "tweet": tweet(TEXT)}),
    "TikTok": captured({"id": "7", "desc": TEXT, "createTime": SECONDS, "author": {"uniqueId": "kim"}}),
    "Instagram": captured(
        {"id": "7", "taken_at": SECONDS, "user": {"username": "kim"}, "caption": {"text": TEXT}}
    ),
}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_post(read, name, indent):
    for copies in (1, 2):
        found = read("\n".join([json.dumps(EXPORTS[name], indent=indent)] * copies))
        assert (
            found.posts.select("id", "time", "text", "author").rows() == [("7", TIME, TEXT, "kim")] * copies
        )
        assert not found.rejections


@pytest.mark.parametrize(
    "export",
    [
        [FACEBOOK],
        {"comments_v2": [FACEBOOK | {"data": [{"comment": {"comment": TEXT, "author": "Kim"}}]}]},
        [{"media": [{"uri": "a.jpg", "creation_timestamp": SECONDS, "title": TEXT}]}],
        [{"string_map_data": {"Comment": {"value": TEXT}, "Time": {"timestamp": SECONDS}}}],
        {"title": "Port", "messages": [{"sender_name": "Kim", "timestamp_ms": TIME, "content": TEXT}]},
    ],
)
def test_facebook_and_instagram(read, export):
    assert read(json.dumps(export, indent=2)).posts.select("time", "text").rows() == [(TIME, TEXT)]


def test_a_captured_retweet_has_the_whole_of_its_original(read):
    retweet = tweet("RT @lee: The…", retweeted_status_result={"result": tweet(TEXT, "lee")})
    assert read(lines(captured(retweet))).column("text") == [f"RT @lee: {TEXT}"]


def test_a_post_with_comments_is_still_the_post(read):
    assert read(lines({"content": TEXT, "comments": [{"text": "So it is"}]})).column("text") == [TEXT]


@pytest.mark.parametrize("copies", [1, 2])
def test_one_odd_item_never_refuses_a_file(read, copies):
    found = read(lines(*[{"messages": [TELEGRAM, {"colour": "red"}, TELEGRAM]}] * copies))
    assert (len(found.posts), len(found.rejections)) == (2 * copies, copies)


def test_an_export_may_be_larger_than_a_record_up_to_its_own_limit(read, monkeypatch):
    content = json.dumps({"messages": [TELEGRAM | {"photo": "x" * 1_000_000}] * 17}, indent=1)
    assert len(read(content).posts) == 17
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 1_000_000)
    with pytest.raises(UsageError, match="over the limit"):
        read(content)


@pytest.mark.parametrize(
    "start",
    ["13/01/2024, 21:05 - ", "1/13/24, 9:05\u202fPM - ", "[13.01.24, 21:05:00] ", "13/1/2024 9:05 p. m. - "],
)
def test_whatsapp(read, start):
    messages = ["Kim joined", "Kim: Note: two\r\nlines", "Lee: <Media omitted>", "Lee: \u200eimage omitted"]
    chat = "".join(f"{start}{message}\r\n" for message in messages)
    for found in (read(chat), read(zipped({"_chat.txt": chat}))):
        assert found.posts.select("time", "author", "text").rows() == [
            (1_705_179_900_000, "Kim", "Note: two\nlines")
        ]
        assert found.skipped == 3


def test_an_archive_gives_its_posts_and_never_its_messages(read):
    secret = json.dumps({"messages": [{"sender_name": "Kim", "timestamp_ms": TIME, "content": "A secret"}]})
    members = {"posts/your_posts_1.json": json.dumps([FACEBOOK]), "messages/inbox/a/message_1.json": secret}
    assert read(zipped(members)).column("text") == [TEXT]
    with pytest.raises(UsageError, match="holds no posts"):
        read(zipped({"messages/inbox/a/message_1.json": secret}))


def test_an_x_archive_has_its_long_posts_whole_and_once(read):
    whole = "Ships & ferries stay in port today, " * 12
    cut = V1 | {"full_text": f"@lee {whole[:250].replace('&', '&amp;')}… https://t.co/x"}
    note = {"noteTweetId": "6", "createdAt": ISO, "core": {"text": whole}}
    members = {
        "data/tweets.js": f"window.YTD.tweets.part0 = {json.dumps([{'tweet': cut}])}",
        "data/note-tweet.js": f"window.YTD.note_tweet.part0 = {json.dumps([{'noteTweet': note}])}",
    }
    assert read(zipped(members)).posts.select("id", "text").rows() == [("7", whole)]


def test_zstandard_with_a_long_window(read):
    zstd = containers.zstd
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    assert read(packer.compress(lines({"text": TEXT}).encode()) + packer.flush()).column("text") == [TEXT]
