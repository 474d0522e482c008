"""A batch of posts: a Polars frame to which each stage adds columns."""

import io
from collections.abc import Iterable

import numpy as np
import polars as pl
from arro3.core import Array, list_array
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

# A term is the 64-bit hash of a stem. Its two lowest bits give its kind.
WORD, HASHTAG, EMOJI = range(3)
KIND_MASK = 3


def stable_hash(text: str) -> int:
    """The same in every process and release, unlike Python's and Polars' own hashes."""
    return xxh3_64_intdigest(text.encode())


def stable_hashes(texts: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64)


def flatten(lists: pl.Series) -> tuple[pl.Series, NDArray[np.int64]]:
    """A list column as its values and offsets: row i holds values[offsets[i]:offsets[i + 1]]."""
    offsets = np.zeros(len(lists) + 1, np.int64)
    np.cumsum(lists.list.len().to_numpy(), out=offsets[1:])
    return lists.explode(empty_as_null=False), offsets


def unflatten(values: pl.Series, offsets: NDArray[np.integer]) -> pl.Series:
    """The reverse of `flatten`. Polars alone cannot make lists without copying their values."""
    lists = list_array(offsets.astype(np.int64), Array.from_arrow(values.rechunk()))
    return pl.Series(lists).alias(values.name)


def nest(values: pl.DataFrame, rows: NDArray[np.integer], count: int) -> pl.DataFrame:
    """Gather each column into `count` lists, where `rows` (ascending) names each value's list."""
    offsets = np.searchsorted(rows, np.arange(count + 1))
    return pl.DataFrame([unflatten(column, offsets) for column in values])


def first_of_runs(ordered: NDArray[np.integer]) -> NDArray[np.bool_]:
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return first


def ranks(values: NDArray[np.integer]) -> NDArray[np.intp]:
    """How many earlier values equal each one."""
    order = np.argsort(values, kind="stable")
    earlier = np.empty(len(values), np.intp)
    earlier[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return earlier


def factorize(values: pl.Series) -> tuple[NDArray[np.uint32], list[str]]:
    """Each string's index into the list of distinct strings, whose order is arbitrary."""
    categories = pl.Categories.random()  # Its own pool, freed with it: Polars' shared one only grows.
    codes = values.cast(pl.Categorical(categories))
    return codes.to_physical().to_numpy(), categories.to_series().to_list()


def pack_posts(posts: Posts) -> bytes:
    buffer = io.BytesIO()
    posts.write_ipc_stream(buffer, compression="lz4", compat_level=pl.CompatLevel.oldest())
    return buffer.getvalue()


def unpack_posts(packed: bytes) -> Posts:
    return pl.read_ipc_stream(packed)
