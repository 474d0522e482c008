"""The platforms that need only say where their fields are. Each place is a JMESPath expression."""

from collections.abc import Callable, Set
from functools import cache
from typing import Any, NamedTuple

from msgspec import ValidationError
from msgspec.json import decode

from topicstorm.sources.platforms.generic import scalar
from topicstorm.sources.platforms.items import SKIPPED, Item, Post, without_markup


class Export(NamedTuple):
    name: str
    marks: str  # The keys that its records have. Commas part alternatives.
    text: str  # A text, or a list of its pieces. A record that gives null is not this platform's.
    time: str
    id: str = "id"
    author: str = "author"
    lang: str = "lang"
    posts: str = "[@]"  # The posts in a record, without notices and private messages.
    is_html: bool = False


_HANDLE = "(core.user_results.result | core.screen_name || legacy.screen_name)"
_WHOLE = "(note_tweet.note_tweet_results.result.text || legacy.full_text)"
_ORIGINAL = "(legacy.retweeted_status_result.result | tweet || @)"
_PUBLIC = "[?@ == 'https://www.w3.org/ns/activitystreams#Public' || @ == 'as:Public']"

EXPORTS = (
    Export(
        "Telegram",
        "type date text from, type date text action, type date text date_unixtime",
        "text",
        "date_unixtime || date",
        author="from || from_id",
        posts="[@][?type != 'service']",
    ),
    Export(
        "Meta messages",
        "sender_name timestamp_ms",
        "content || ''",
        "timestamp_ms",
        author="sender_name",
        posts="[@][?!is_unsent && !call_duration]",
    ),
    Export(
        "Facebook",
        "timestamp data, timestamp attachments title",
        "(data[].post | [0]) || (data[].comment.comment | [0])"
        " || (attachments[].data[].media.description | [0]) || ((title || attachments) && '')",
        "timestamp",
        author="data[].comment.author | [0]",
    ),
    Export(
        "Instagram",
        "media",
        "media[0].creation_timestamp && (title || media[0].title || '')",
        "creation_timestamp || media[0].creation_timestamp",
    ),
    Export("Instagram", "string_map_data", "string_map_data.Comment.value", "string_map_data.Time.timestamp"),
    Export(
        "Instagram",
        "taken_at user caption, taken_at_timestamp edge_media_to_caption",
        "caption.text || edge_media_to_caption.edges[0].node.text || caption || ''",
        "taken_at || taken_at_timestamp",
        author="user || owner",
    ),
    Export("TikTok", "desc createTime", "desc", "createTime", author="author.uniqueId || author"),
    Export(
        "X",
        "rest_id legacy, __typename tweet",
        f"({_ORIGINAL} | ['RT @', {_HANDLE}, ': ', {_WHOLE}]) || {_WHOLE}",
        "legacy.created_at",
        id="rest_id",
        author=f"{_HANDLE} || legacy.user_id_str",
        lang="legacy.lang",
        posts="[tweet || @]",
    ),
    Export("X", "noteTweet", "core.text", "createdAt", id="noteTweetId", posts="[noteTweet]"),
    Export(
        "YouTube",
        "snippet kind, snippet etag",
        "snippet | textOriginal || textDisplay || (title && [title, '\n', description])",
        "snippet.publishedAt",
        id="id.videoId || id",
        author="snippet | authorDisplayName || channelTitle",
        posts="[snippet.topLevelComment || @, replies.comments][]",
    ),
    Export(
        "ActivityPub",
        "type actor object",
        "[summary, '\n', content]",
        "published",
        author="attributedTo",
        lang="keys(contentMap || `{}`)[0]",
        posts=f"[@][?type == 'Create' && ([@, object][].[to, cc][][] | {_PUBLIC})].object",
        is_html=True,
    ),
)


def export_for(keys: Set[str]) -> Export | None:
    """A record with a text of its own, under a key that the platform lacks, is not the platform's."""
    for export in EXPORTS:
        for marks in map(str.split, export.marks.split(",")):
            if keys >= {*marks} and (keys & {"text", "body", "selftext", "full_text"}) <= {*marks}:
                return export
    return None


@cache
def reader_for(export: Export) -> Callable[[bytes], list[Item]]:
    import jmespath

    places = f"{export.text}, {export.id}, {export.time}, label, {export.author}, {export.lang}, tag"
    search = jmespath.compile(f"({export.posts} | [*].[{places}])").search

    def post(text: Any, *fields: Any) -> Post:
        if isinstance(text, list):
            text = "".join(
                str(part.get("text", "") if isinstance(part, dict) else part or "") for part in text
            )
        if not isinstance(text, str):
            raise ValidationError("it has no text")
        id, time, label, author, lang, tag = map(scalar, fields)
        text = without_markup(text) if export.is_html else text
        return Post(text, id, time, label, author, lang if isinstance(lang, str) else None, tag)

    return lambda record: [post(*fields) for fields in search(decode(record)) or ()] or SKIPPED
