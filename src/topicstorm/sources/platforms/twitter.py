"""X, or Twitter: API v1.1 and v2, twarc's flattened form, the account archive and snscrape."""

import re
from collections.abc import Callable, Set

from msgspec import Raw, Struct, ValidationError, field
from msgspec.json import Decoder

from topicstorm.posts import ACCOUNT
from topicstorm.sources.platforms.items import (
    SKIPPED,
    Item,
    Notice,
    PlatformPost,
    Post,
    Scalar,
    with_hashtags,
)

EPOCH_MS = 1_288_834_974_657
_GONE_POSTS = ("delete", "withheld", "status_withheld", "drop")
_GONE_ACCOUNTS = ("user_delete", "user_withheld", "user_suspend", "user_protect")
_NOTICES = frozenset(
    "limit scrub_geo undrop tweet_edit user_undelete user_unprotect user_unsuspend user_profile_modification "
    "disconnect warning friends friends_str control direct_message errors meta like follower following "
    "dmConversation".split()
).union(_GONE_POSTS, _GONE_ACCOUNTS)
_RESPONSE_KEYS = frozenset({"data", "includes", "errors", "meta", "matching_rules", "__twarc"})
_TWEET_KEYS = frozenset(
    "id_str extended_tweet retweeted_status entities note_tweet referenced_tweets "
    "edit_history_tweet_ids note_post referenced_posts edit_history_post_ids".split()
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


class _Edits(Struct, gc=False):
    edit_tweet_ids: list[Scalar] = []
    archived_ids: list[Scalar] = field(default_factory=list, name="editTweetIds")
    initial: "_Edits | None" = None
    edit: "_Edits | None" = None
    control: "_Edits | None" = field(default=None, name="editControlInitial")

    def ids(self) -> list[Scalar]:
        inner = self.initial or self.edit or self.control
        return inner.ids() if inner else self.edit_tweet_ids or self.archived_ids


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
    note_post: "_Tweet | None" = None
    referenced_posts: "list[_Tweet] | None" = None
    edit_history_tweet_ids: list[Scalar] | None = None
    edit_history_post_ids: list[Scalar] | None = None
    edit_history: _Edits | None = None  # v1.1
    edit_info: _Edits | None = None  # The archive.
    type: str | None = None  # How it is referenced.
    label: Scalar | bool = None
    tag: Scalar = None


class _Includes(Struct, gc=False):
    users: list[_User] = []
    tweets: list[_Tweet] = []
    posts: list[_Tweet] = []


class _Compliance(_Edits):
    """What a notice is about. v1.1 gives its id directly, or as a `status`."""

    id: Scalar = None
    status: _Tweet | None = None
    tweet: _Tweet | None = None
    post: _Tweet | None = None
    user: _Tweet | None = None


class _Response(Struct, gc=False):
    data: _Tweet | list[_Tweet]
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
_decode_compliance, _decode_archived = Decoder(_Compliance).decode, Decoder(_Archived).decode
_decode_scraped, _decode_object = Decoder(_Scraped).decode, Decoder(dict[str, Raw]).decode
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
    is_event = {"event", "source", "target"} <= keys
    is_notice = keys & _NOTICES and keys <= _NOTICES | {"__twarc", "timestamp_ms"}
    return _read_notice if is_event or is_notice or "delete" in keys else None


def _read_tweet(record: bytes) -> list[Item]:
    return [_post(_decode_tweet(record))]


def _read_response(record: bytes) -> list[Item]:
    response = _decode_response(record)
    tweets = response.data if isinstance(response.data, list) else [response.data]
    if isinstance(response.data, _Tweet) and response.data.id is response.data.text is None:
        return _read_notice(_decode_object(record)["data"])
    users = {user.id: user for user in response.includes.users}
    included = {tweet.id: tweet for tweet in (*response.includes.tweets, *response.includes.posts)}
    for tweet in (*tweets, *included.values()):
        tweet.author = tweet.author or (users.get(tweet.author_id) if tweet.author_id else None)
    return [_post(tweet, included) for tweet in tweets] or SKIPPED


def _read_notice(record: bytes | Raw) -> list[Item]:
    fields = _decode_object(record)
    for kind in fields.keys() & {*_GONE_POSTS, *_GONE_ACCOUNTS, "tweet_edit"}:
        notice = _decode_compliance(fields[kind])
        if kind == "tweet_edit":
            return [Notice([str(id) for id in notice.ids()[:-1]])]
        about = notice.status or notice.tweet or notice.post or notice.user
        if (id := (about.id_str or about.id) if about else notice.id) is not None:
            return [Notice([f"{ACCOUNT * (kind in _GONE_ACCOUNTS)}{id}"])]
    if not fields.keys() & {*_NOTICES, "event"}:
        raise ValidationError("it has no text")
    return SKIPPED


def _post(tweet: _Tweet, included: dict[Scalar, _Tweet] = _NOTHING_INCLUDED) -> Post:
    original = tweet.retweeted_status
    for reference in tweet.referenced_tweets or tweet.referenced_posts or ():
        if reference.type in ("retweeted", "reposted"):
            original = included.get(reference.id, reference)
    text = _full_text(tweet)
    if original and (retweeted := _full_text(original)):
        text = _retweet(_name(original.user or original.author), retweeted)
    if text is None:
        raise ValidationError("it has no text")
    id = tweet.id_str or tweet.id
    user = tweet.user or tweet.author
    time, author = tweet.created_at or _time_in(id), _name(user) or tweet.author_id
    post = PlatformPost(text, id, time, tweet.label, author, tweet.lang, tweet.tag)
    post.account = str(tweet.author_id or getattr(user, "id", None) or "")
    edits = tweet.edit_history or tweet.edit_info
    versions = edits.ids() if edits else tweet.edit_history_tweet_ids or tweet.edit_history_post_ids
    if versions and id in versions:
        post.first_version, post.replaces = str(versions[0]), list(map(str, versions[: versions.index(id)]))
        post.version = f"{len(post.replaces):03}"
    return post


def _full_text(tweet: _Tweet) -> str | None:
    tweet = tweet.extended_tweet or tweet.note_tweet or tweet.note_post or tweet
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
