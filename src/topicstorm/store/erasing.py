"""Erasing deleted posts from a folder's files in place. Spaces fill each line, so no offset moves."""

from collections.abc import Collection, Iterator, Set
from pathlib import Path

import polars as pl
from msgspec import Raw, json

from topicstorm.engine.edits import EDITED
from topicstorm.posts import ACCOUNT
from topicstorm.store.folder import POSTS, TOPICS, WINDOWS

BLOCK_BYTES = 8 << 20

Fields = dict[str, Raw]
_NULL = Raw(b"null")


def erase(folder: Path, deleted: Set[str]) -> bool:
    """Say whether anything was erased."""
    deleted = {*deleted, *_posts_by(folder, deleted)}
    quoted, erased = {mark.removeprefix(EDITED) for mark in deleted}, False
    for name, without, ids in (
        (POSTS, _post_without, deleted),
        (TOPICS, _topic_without, quoted),
        (WINDOWS, _window_without, quoted),
    ):
        for offset, line in lines_with(folder / name, "id", ids):
            if (left := json.encode(without(json.decode(line, type=Fields), ids))) != line.rstrip():
                with (folder / name).open("r+b") as file:
                    file.seek(offset)
                    file.write(left.ljust(len(line) - 1))
                erased = True
    return erased


def lines_with(path: Path, key: str, values: Collection[str]) -> Iterator[tuple[int, bytes]]:
    """The lines that have one of these values under `key`, at any depth, with their offsets."""
    if values and path.exists():
        marks = [f'"{key}":{json.encode(value).decode()}' for value in values]
        with path.open("rb") as file:
            while (offset := file.tell(), lines := file.readlines(BLOCK_BYTES))[1]:
                texts = pl.Series(lines, dtype=pl.Binary).cast(pl.String)
                ends = texts.str.len_bytes().cast(pl.Int64).cum_sum()
                for row in texts.str.contains_any(marks).arg_true():
                    yield offset + ends[row] - len(lines[row]), lines[row]


def _posts_by(folder: Path, deleted: Set[str]) -> Iterator[str]:
    """The ids of the posts of deleted accounts."""
    names = [mark.removeprefix(ACCOUNT) for mark in deleted if mark.startswith(ACCOUNT)]
    for _, line in lines_with(folder / POSTS, "author", names):
        if (post := json.decode(line)).get("author") in names:
            yield post["id"]


def _post_without(post: Fields, deleted: Set[str]) -> Fields:
    if json.decode(post["id"]) not in deleted or post["text"] == _NULL:
        return post
    if len(post["text"]) + len(post["author"]) < 2 * len(_NULL):  # There is no room for two nulls.
        return {name: value for name, value in post.items() if name != "author"} | {"text": _NULL}
    return post | {"text": _NULL, "author": _NULL}


def _topic_without(topic: Fields, deleted: Set[str]) -> Fields:
    if (headline := json.decode(topic.get("headline", _NULL))) and headline["id"] in deleted:
        topic = topic | {"headline": _NULL}
    return topic | {
        name: Raw(json.encode([post for post in json.decode(topic[name]) if post["id"] not in deleted]))
        for name in topic.keys() & {"examples", "top_authors"}
    }


def _window_without(window: Fields, deleted: Set[str]) -> Fields:
    topics = [_topic_without(topic, deleted) for topic in json.decode(window["topics"], type=list[Fields])]
    if floods := json.decode(window.get("floods", _NULL)):
        for flood in floods:
            flood["example"] = None if (flood["example"] or {}).get("id") in deleted else flood["example"]
        window = window | {"floods": Raw(json.encode(floods))}
    return window | {"topics": Raw(json.encode(topics))}
