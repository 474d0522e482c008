"""Bluesky: Jetstream's events, and the posts that its search and feeds return."""

from collections.abc import Callable, Set
from datetime import datetime

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from topicstorm.posts import ACCOUNT
from topicstorm.sources.platforms.items import SKIPPED, Item, Notice, Post, Scalar, with_hashtags

POSTS = "app.bsky.feed.post"
_CLOCK_ERROR_SECONDS = 600


class _Feature(Struct, gc=False):
    tag: str | None = None


class _Facet(Struct, gc=False):
    features: list[_Feature] = []


class _Record(Struct, gc=False):
    text: str = ""
    created_at: Scalar = field(default=None, name="createdAt")
    langs: list[str] | None = None
    tags: list[str] | None = None
    facets: list[_Facet] | None = None


class _Commit(Struct, gc=False):
    operation: str | None = None
    collection: str | None = None
    rkey: str | None = None
    record: Raw = Raw(b"null")  # Other collections' records have other shapes.


class _Account(Struct, gc=False):
    status: str | None = None


class _Event(_Commit):
    """In either protocol. The newer one puts it under `payload`, with a commit's fields as its own."""

    did: str | None = None
    time_us: int | None = None
    time: datetime | None = None
    commit: _Commit | None = None
    account: _Account | None = None
    payload: "_Event | None" = None

    def microseconds(self) -> int | None:
        return round(self.time.timestamp() * 1_000_000) if self.time else self.time_us


class _Author(Struct, gc=False):
    did: str


class _View(Struct, gc=False):
    uri: str
    author: _Author
    record: _Record


class _FeedEntry(Struct, gc=False):
    post: _View


_decode_event, _decode_entry = Decoder(_Event).decode, Decoder(_FeedEntry).decode
_decode_record, _decode_view = Decoder(_Record).decode, Decoder(_View).decode


def reader_for(keys: Set[str]) -> Callable[[bytes], list[Item]] | None:
    is_event = {"did", "time_us"} <= keys or {"$type", "payload"} <= keys or {"$type", "did", "seq"} <= keys
    if (is_event or {"$type", "error"} <= keys) and "text" not in keys:
        return _read_event
    if "post" in keys and keys <= {"post", "reply", "reason", "feedContext", "reqId"}:
        return lambda record: _from_view(_decode_entry(record).post)
    return (lambda record: _from_view(_decode_view(record))) if {"uri", "author", "record"} <= keys else None


def time_of_event(record: bytes) -> int | None:
    """In microseconds, if the record is Jetstream's."""
    event = (outer := _decode_event(record)).payload or outer
    return event.microseconds() if event.did else None


def _read_event(record: bytes) -> list[Item]:
    event = (outer := _decode_event(record)).payload or outer
    if event.account and event.account.status in ("deleted", "takendown"):
        return [Notice([f"{ACCOUNT}{event.did}"])]
    commit = event.commit or event
    if commit.collection != POSTS or commit.operation == "update":
        return SKIPPED
    uri = f"at://{event.did}/{POSTS}/{commit.rkey}"
    if commit.operation == "delete":
        return [Notice([uri])]
    post, seen = _post(uri, event.did, _decode_record(commit.record)), event.microseconds()
    # The author's own device writes createdAt, and may write anything.
    try:
        trusted = datetime.fromisoformat(str(post.created_at)).timestamp() - _CLOCK_ERROR_SECONDS
        if not 0 < trusted * 1_000_000 < (seen or float("inf")):
            post.created_at = seen
    except (ValueError, OverflowError):
        post.created_at = seen
    return [post]


def _from_view(view: _View) -> list[Item]:
    return [_post(view.uri, view.author.did, view.record)]


def _post(uri: str, author: str | None, record: _Record) -> Post:
    tags = [feature.tag for facet in record.facets or () for feature in facet.features if feature.tag]
    text = with_hashtags(record.text, tags + (record.tags or []))
    return Post(text, uri, record.created_at, None, author, record.langs[0] if record.langs else None)
