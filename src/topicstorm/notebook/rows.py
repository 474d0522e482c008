"""What Python users hand over: their frames, and their lists of files."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from topicstorm.notebook.frames import free_name

_FILE_NAME = re.compile(
    r"(?i)(?!.*://).{1,1000}\.(?:[ct]sv|txt|js|jsonl?|ndjson|parquet|xls[xmb]?|ods|zip|tar|tgz|gz|bz2|xz|zst)"
)


def is_pandas(frame: Any) -> bool:
    return hasattr(frame, "reset_index") and hasattr(frame, "columns")


def as_paths(posts: Any) -> tuple[list[Path], Any]:
    """The files that `posts` names, if any, and `posts` to read in its place, since it may be an iterator.

    Strings are files only if they all look like the names of data files.
    """
    if isinstance(posts, str | os.PathLike):
        return [Path(posts)], posts
    if isinstance(posts, Iterator):
        first = list(islice(posts, 1))
        posts = [*first, *posts] if first and _is_path(first[0]) else chain(first, posts)
    if isinstance(posts, list | tuple | set) and _are_paths(posts):
        return list(map(Path, sorted(posts, key=str) if isinstance(posts, set) else posts)), posts
    return [], posts


def _is_path(item: object) -> bool:
    return isinstance(item, os.PathLike) or bool(isinstance(item, str) and _FILE_NAME.fullmatch(item))


def _are_paths(items: Iterable[Any]) -> bool:
    """A sentence can end in a file's name."""
    return all(map(_is_path, items)) and any(
        not isinstance(item, str) or " " not in item or os.path.exists(item)  # noqa: PTH110
        for item in items
    )


def with_answers(frame: Any, answers: pl.DataFrame) -> Any:
    """`answers` have a `row`. One whose name the frame already has gets a prefix."""
    rows = pl.DataFrame({"row": pl.int_range(len(frame), eager=True)})
    answers = rows.join(answers, "row", "left", maintain_order="left").drop("row")
    answers = answers.rename(lambda name: free_name(name, frame.columns, "topicstorm_"))
    if isinstance(frame, pl.DataFrame):
        return frame.hstack(answers)
    return frame.assign(**{column.name: _for_pandas(column) for column in answers})


def _for_pandas(column: pl.Series) -> Any:
    """An array, which no index can realign. Polars' own conversion needs PyArrow."""
    import pandas as pd

    if isinstance(column.dtype, pl.Datetime):
        return pd.to_datetime(column.to_numpy(), utc=True).tz_convert(column.dtype.time_zone).array
    return pd.array(column.to_numpy(), "boolean") if column.dtype == pl.Boolean else column.to_numpy()
