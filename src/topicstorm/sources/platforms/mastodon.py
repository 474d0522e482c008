"""Mastodon: statuses, and the events of its streaming API."""

import re
from collections.abc import Callable, Set
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder, encode

from topicstorm.sources.platforms.items import (
    SKIPPED,
    Item,
    Notice,
    PlatformPost,
    Scalar,
    with_hashtags,
    without_markup,
)

_CUSTOM_EMOJI = re.compile(r":(\w+):")


class _Account(Struct, gc=False):
    acct: str | None = None


class _Tag(Struct, gc=False):
    name: str


class _Emoji(Struct, gc=False):
    shortcode: str


class _Status(Struct, gc=False):
    id: Scalar = None
    created_at: Scalar = None
    edited_at: str | None = None
    content: str | None = None
    spoiler_text: str | None = None
    visibility: str | None = None
    language: str | None = None
    account: _Account | None = None
    tags: list[_Tag] | None = None
    emojis: list[_Emoji] | None = None
    reblog: "_Status | None" = None
    label: Scalar | bool = None


class _Event(Struct, gc=False):
    event: str
    payload: Any = None


_decode_status, _decode_event = Decoder(_Status).decode, Decoder(_Event).decode


def reader_for(keys: Set[str]) -> Callable[[bytes], list[Item]] | None:
    if {"content", "account"} <= keys:
        return _read_status
    return (
        _read_event if "event" in keys and len(keys) > 1 and keys <= {"event", "payload", "stream"} else None
    )


def _read_event(record: bytes) -> list[Item]:
    event = _decode_event(record)
    if event.event in ("update", "status.update"):
        status = event.payload.encode() if isinstance(event.payload, str) else encode(event.payload)
        return _read_status(status, is_edit=event.event != "update")
    return [Notice([str(event.payload)])] if event.event == "delete" else SKIPPED


def _read_status(record: bytes, *, is_edit: bool = False) -> list[Item]:
    status = _decode_status(record)
    source = status.reblog or status
    if source.visibility in ("direct", "private"):  # A user's own stream carries these too.
        return SKIPPED
    text = without_markup(source.content or "")
    if source.spoiler_text:
        text = f"{source.spoiler_text}\n{text}"
    if source.emojis:
        names = {emoji.shortcode for emoji in source.emojis}
        text = _CUSTOM_EMOJI.sub(lambda found: " " if found[1] in names else found[0], text)
    text = with_hashtags(text, [tag.name for tag in source.tags or ()])
    author = status.account.acct if status.account else None
    post = PlatformPost(text, status.id, status.created_at, status.label, author, source.language)
    if status.id is not None:
        post.first_version = f"{status.id} {status.created_at}"  # An id is one server's own.
        if is_edit or status.edited_at:
            post.replaces, post.version = [str(status.id)], status.edited_at or datetime.now(UTC).isoformat()
    return [post]
