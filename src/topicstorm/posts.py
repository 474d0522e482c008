"""A batch of posts: a Polars frame to which each stage adds columns. They are all listed here."""

import io
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Posts = pl.DataFrame

# As read. `time` is in milliseconds since the Unix epoch.
READ = pl.Schema(
    {
        "id": pl.String,
        "time": pl.Int64,
        "text": pl.String,
        "label": pl.String,
        "author": pl.String,
        "lang": pl.String,
        "tag": pl.String,
    }
)

# X's and Mastodon's posts, which can be edited, also have this column. All versions of a post agree in it.
FIRST_VERSION = "first_version"

# Admission adds `window` (its start, in seconds) and `key` (equal for duplicates). Cleaning adds `hashtags`
# and these, and classifying adds `class` and `confidence`.
FOR_MINING = ["terms", "words", "fingerprint"]

# What a post learns when its window closes.
ANSWERS = pl.Schema({"topic": pl.String(), "theme": pl.String(), "fit": pl.Float64()})

# As stored. A deleted post has no text or author.
STORED = pl.Schema(
    {
        "id": pl.String(),
        "window": pl.Int64(),
        "time": pl.Int64(),
        "text": pl.String(),
        "author": pl.String(),
        "lang": pl.String(),
        "label": pl.String(),
        "hashtags": pl.List(pl.String),
        "class": pl.String(),
        "confidence": pl.Float32(),
        "groups": pl.List(pl.String),  # Its value in each of the task's `by` columns. Null without any.
        **ANSWERS,
    }
)
UNANSWERED = [name for name in STORED if name not in ANSWERS]

# What a window keeps of its posts while it is open.
WAITING = [*UNANSWERED, *FOR_MINING]

# A deletion is a post's id, or this before the name of an author, all of whose posts go.
# An edit goes the same way: see engine/edits.py.
ACCOUNT = "account:"

# A term is the 64-bit hash of a stem. Its two lowest bits give its kind.
WORD, HASHTAG, EMOJI = range(3)
KIND_MASK = 3


def group_columns(by: Sequence[str]) -> list[pl.Expr]:
    """`groups` as the columns that they came from."""
    return [pl.col("groups").list.get(place, null_on_oob=True).alias(name) for place, name in enumerate(by)]


def with_groups(posts: Posts) -> Posts:
    """Posts read without --by have no such column, and nor have those of format 1."""
    if "groups" in posts:
        return posts
    return posts.hstack([pl.Series("groups", dtype=STORED["groups"]).clear(len(posts))])


def stable_hash(text: str) -> int:
    """The same in every process and release, unlike Python's and Polars' own hashes."""
    return xxh3_64_intdigest(text.encode())


def stable_hashes(texts: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64)


def pack_posts(posts: Posts, compression: Literal["lz4", "uncompressed"] = "lz4") -> bytes:
    buffer = io.BytesIO()
    posts.write_ipc_stream(buffer, compression=compression, compat_level=pl.CompatLevel.oldest())
    return buffer.getvalue()


def unpack_posts(packed: bytes) -> Posts:
    return pl.read_ipc_stream(packed)
