"""X, or Twitter: API v1.1 and v2, twarc's flattened form, the account archive and snscrape."""

import re
from collections.abc import Callable, Set

from msgspec import Struct, ValidationError, field
from msgspec.json import Decoder

from topicstorm.sources.platforms.items import SKIPPED, Item, Notice, Post, Scalar, with_hashtags

EPOCH_MS = 1_288_834_974_657
_NOTICES = frozenset(
    "limit scrub_geo status_withheld user_withheld user_delete user_undelete user_protect user_unprotect "
    "user_suspend user_unsuspend disconnect warning friends friends_str control direct_message errors meta "
    "like follower following dmConversation".split()
)
_RESPONSE_KEYS = frozenset({"data", "includes", "errors", "meta", "matching_rules", "__twarc"})
_TWEET_KEYS = frozenset(
    "id_str extended_tweet retweeted_status entities note_tweet referenced_tweets "
    "edit_history_tweet_ids".split()
)


class _User(Struct, gc=False):
    id: Scalar = None
    username: str | None = None
    screen_name: str | None = None


class _Hashtag(Struct, gc=False):
    text: str = ""  # v1.1
    tag: str = ""  # v2


class _Entities(Struct, gc=False):
    hashtags: list[_Hashtag] | None = None


class _Tweet(Struct, gc=False):
    """The fields of every version. A long tweet's text and a retweet's original have the same shape."""

    id: Scalar = None
    id_str: Scalar = None
    created_at: Scalar = None
    text: str | None = None
    full_text: str | None = None
    lang: str | None = None
    entities: _Entities | None = None
    user: _User | str | None = None
    author: _User | str | None = None
    author_id: Scalar = None
    extended_tweet: "_Tweet | None" = None
    note_tweet: "_Tweet | None" = None
    retweeted_status: "_Tweet | None" = None
    referenced_tweets: "list[_Tweet] | None" = None
    type: str | None = None  # How it is referenced.
    label: Scalar | bool = None
    tag: Scalar = None


class _Includes(Struct, gc=False):
    users: list[_User] = []
    tweets: list[_Tweet] = []


class _Compliance(Struct, gc=False):
    status: _Tweet | None = None  # v1.1
    tweet: _Tweet | None = None  # v2


class _Data(_Tweet):
    delete: _Compliance | None = None


class _Response(Struct, gc=False):
    data: _Data | list[_Data]
    includes: _Includes = field(default_factory=_Includes)


class _Archived(Struct, gc=False):
    tweet: _Tweet


class _Scraped(Struct, gc=False, rename="camel"):
    id: Scalar = None
    date: Scalar = None
    content: str | None = None
    raw_content: str | None = None
    user: _User | None = None
    lang: str | None = None
    hashtags: list[str] | None = None
    retweeted_tweet: "_Scraped | None" = None
    label: Scalar | bool = None


_decode_tweet, _decode_response = Decoder(_Tweet).decode, Decoder(_Response).decode
_decode_data, _decode_archived = Decoder(_Data).decode, Decoder(_Archived).decode
_decode_scraped = Decoder(_Scraped).decode
_NOTHING_INCLUDED: dict[Scalar, _Tweet] = {}


def reader_for(keys: Set[str]) -> Callable[[bytes], list[Item]] | None:
    if "text" in keys or "full_text" in keys:
        return _read_tweet if keys & _TWEET_KEYS and keys & {"id", "id_str"} else None
    if "renderedContent" in keys:
        return _read_scraped
    if "data" in keys and keys <= _RESPONSE_KEYS:
        return _read_response
    if keys == {"tweet"}:
        return lambda record: [_post(_decode_archived(record).tweet)]
    if "delete" in keys:
        return lambda record: [_deletion(_decode_data(record))]
    is_event = {"event", "source", "target"} <= keys
    is_notice = keys & _NOTICES and keys <= _NOTICES | {"__twarc", "timestamp_ms"}
    return (lambda _: SKIPPED) if is_event or is_notice else None


def _read_tweet(record: bytes) -> list[Item]:
    return [_post(_decode_tweet(record))]


def _read_response(record: bytes) -> list[Item]:
    response = _decode_response(record)
    tweets = response.data if isinstance(response.data, list) else [response.data]
    users = {user.id: user for user in response.includes.users}
    for tweet in (*tweets, *response.includes.tweets):
        tweet.author = tweet.author or (users.get(tweet.author_id) if tweet.author_id else None)
    included = {tweet.id: tweet for tweet in response.includes.tweets}
    return [_deletion(tweet) if tweet.delete else _post(tweet, included) for tweet in tweets] or SKIPPED


def _deletion(notice: _Data) -> Notice:
    tweet = notice.delete and (notice.delete.status or notice.delete.tweet)
    id = tweet and (tweet.id_str or tweet.id)
    return Notice(None if id is None else str(id))


def _post(tweet: _Tweet, included: dict[Scalar, _Tweet] = _NOTHING_INCLUDED) -> Post:
    original = tweet.retweeted_status
    for reference in tweet.referenced_tweets or ():
        if reference.type == "retweeted":
            original = included.get(reference.id, reference)
    text = _full_text(tweet)
    if original and (retweeted := _full_text(original)):
        text = _retweet(_name(original.user or original.author), retweeted)
    if text is None:
        raise ValidationError("it has no text")
    id = tweet.id_str or tweet.id
    author = _name(tweet.user or tweet.author) or tweet.author_id
    return Post(text, id, tweet.created_at or _time_in(id), tweet.label, author, tweet.lang, tweet.tag)


def _full_text(tweet: _Tweet) -> str | None:
    tweet = tweet.extended_tweet or tweet.note_tweet or tweet
    text = tweet.text if tweet.full_text is None else tweet.full_text
    if text is None or not (tweet.entities and tweet.entities.hashtags):
        return text
    return with_hashtags(text, [hashtag.text or hashtag.tag for hashtag in tweet.entities.hashtags])


def opening(text: str) -> str:
    """The first letters that a long post shares with its shortened form, which may add mentions and links."""
    return re.sub(r"https?://\S+|@\w+|&\w+;|\W", "", text)[:60]


def _retweet(author: Scalar, text: str) -> str:
    return f"RT @{author}: {text}" if author else f"RT {text}"


def _name(user: _User | str | None) -> Scalar:
    return (user.screen_name or user.username or user.id) if isinstance(user, _User) else user


def _time_in(id: Scalar) -> int | None:
    digits = str(id)
    return (int(digits) >> 22) + EPOCH_MS if digits.isdecimal() and 15 < len(digits) < 20 else None


def _read_scraped(record: bytes) -> list[Item]:
    tweet = _decode_scraped(record)
    source = tweet.retweeted_tweet or tweet
    text = with_hashtags(source.raw_content or source.content or "", source.hashtags or [])
    text = text if source is tweet else _retweet(_name(source.user), text)
    return [Post(text, tweet.id, tweet.date, tweet.label, _name(tweet.user), tweet.lang)]
