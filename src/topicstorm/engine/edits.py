"""Posts that their authors edited. An edit travels, and is kept, as two marks among the deletions."""

from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import NamedTuple

import polars as pl
from msgspec import DecodeError, json

from topicstorm.posts import FOR_MINING, Posts

EDITED = "edited:"  # Before a post's id. It is quick to look up, and outlasts the other mark.
EDIT = "edit:"  # Before an Edit, as JSON.


class Edit(NamedTuple):
    replaces: str  # The id of an earlier version.
    version: str  # Of several edits to one post, the latest sorts last.
    id: str  # X gives each version its own.
    text: str


def as_marks(edits: Iterable[Edit]) -> list[str]:
    return [mark for edit in edits for mark in (EDITED + edit.replaces, EDIT + json.encode(edit).decode())]


def latest_edits(edits: Iterable[Edit]) -> dict[str, Edit]:
    """By the id that each replaces."""
    return {edit.replaces: edit for edit in sorted(edits)}


def edits_in(marks: Iterable[str]) -> dict[str, Edit]:
    edits = []
    for mark in marks:
        if mark.startswith(EDIT):
            with suppress(DecodeError):  # It is the id of a deleted post.
                edits.append(json.decode(mark.removeprefix(EDIT), type=Edit))
    return latest_edits(edits)


def are_current(posts: Posts, edits: Mapping[str, Edit]) -> pl.Series:
    """False for each version of a post that an edit replaced."""
    versions = zip(posts["id"].to_list(), posts["text"].to_list(), strict=True)
    return pl.Series(
        [id not in edits or edits[id][2:] == (id, text) for id, text in versions], dtype=pl.Boolean
    )


def with_edits(posts: Posts, marks: Set[str]) -> Posts:
    """With their latest ids and texts, cleaned. `posts` itself if nothing changes."""
    ids = posts["id"].to_list() if marks else []
    flagged = [row for row, id in enumerate(ids) if EDITED + id in marks]
    edits = edits_in(marks) if flagged else {}
    # A post that was deleted under this same id stays so.
    rows = [
        row for row in flagged if ids[row] in edits and (posts["text"][row] or edits[ids[row]].id != ids[row])
    ]
    if not rows:
        return posts
    from topicstorm.text.clean import clean

    languages = posts["lang"][rows] if "lang" in posts else pl.lit(None, pl.String)
    latest = clean(pl.DataFrame([edits[ids[row]] for row in rows]).with_columns(lang=languages))
    latest = latest.select(name for name in ("id", "text", "hashtags", *FOR_MINING) if name in posts)
    if latest.equals(posts[rows].select(latest.columns)):
        return posts
    places = pl.int_range(len(posts), eager=True).scatter(rows, range(len(posts), len(posts) + len(rows)))
    both = pl.concat([posts.select(latest.columns), latest])[places]
    # Built anew, since Arrow keeps the bytes of a string that is only passed over.
    return posts.with_columns(both.with_columns(pl.Series("text", both["text"].to_list(), pl.String)))
