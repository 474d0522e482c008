"""Helpers for NumPy arrays and Polars list columns."""

import numpy as np
import polars as pl
from arro3.core import Array, list_array
from numpy.typing import NDArray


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
