"""Answers for any posts: the stored ones where the run has seen a post, and else predictions."""

from collections.abc import Iterable, Iterator

import polars as pl

from topicstorm.engine.admission import clean_posts
from topicstorm.notebook.frames import as_time, with_names
from topicstorm.notebook.predicting import Predictor
from topicstorm.posts import ANSWERS, READ, Posts
from topicstorm.results import Window
from topicstorm.sources.batches import Batch
from topicstorm.spans import window_starts
from topicstorm.store.base import Results

COLUMNS = ["topic", "topic_name", "theme", "theme_name", "fit", "class", "confidence", "window", "predicted"]
PART_POSTS = 100_000
_FOUND = pl.Schema({**ANSWERS, "class": pl.String(), "confidence": pl.Float32(), "window": pl.Int64()})
_DIGEST = pl.col("text").hash().alias("digest")
# What makes a post one that was seen, surest first. A frame's ids may be only its rows' numbers.
_LIKENESSES = (["id", "time"], ["time"], ["id", "window"])
_UNTIMED_LIKENESSES: tuple[list[str], ...] = (["id"], [])


class Answerer:
    """For one state of steered results. It keeps what it has read and learned."""

    def __init__(self, results: Results, windows: list[Window]) -> None:
        self._results, self._windows, self._task = results, windows, results.summary().task
        self._predictor = Predictor(results, windows)
        self._seen: dict[int, pl.DataFrame] = {}

    def answer(self, batches: Iterable[Batch]) -> Iterator[pl.DataFrame]:
        """Each post's `row` in the input, its `id`, `created_at` and `text`, and the COLUMNS."""
        for posts in _numbered(batches):
            times = posts["time"]
            starts = pl.Series(window_starts(self._task, times.fill_null(0).to_numpy()))
            posts = posts.with_columns(window=starts.set(times.is_null(), None))
            found, new = self._part(posts)
            predicted = self._predictor.predict(new).hstack(new.select("window", "row"))
            answers = pl.concat(
                [found.with_columns(predicted=False), predicted.with_columns(predicted=True)], how="diagonal"
            ).sort("row")
            answers = answers.hstack(posts.select("id", "time", "text")).with_columns(
                window=as_time(self._task, pl.col("window") * 1000),
                created_at=as_time(self._task, pl.col("time")),
            )
            yield with_names(answers, self._windows).select("row", "id", "created_at", "text", *COLUMNS)

    def _part(self, posts: Posts) -> tuple[pl.DataFrame, Posts]:
        """The stored answers of those that were seen, and the others, cleaned.

        A text is stored as its cleaner left it. Few are changed, so most are found without being cleaned.
        """
        found = self._recall(posts)
        rest = posts.join(found, "row", "anti", maintain_order="left")
        cleaned = clean_posts(self._task, rest.drop("row")).with_columns(rest["row"])
        changed = self._recall(cleaned.filter(cleaned["text"] != rest["text"]))
        return pl.concat([found, changed]), cleaned.join(changed, "row", "anti", maintain_order="left")

    def _recall(self, posts: Posts) -> pl.DataFrame:
        """The `row` and the stored answers of each post that a closed window holds."""
        asked = posts.select("row", "id", "time", "window", _DIGEST)
        found = [_FOUND.to_frame().with_columns(row=pl.lit(0, pl.Int64))]
        for is_timed, likenesses in ((True, _LIKENESSES), (False, _UNTIMED_LIKENESSES)):
            left = asked.filter(pl.col("time").is_not_null() == is_timed)
            wanted = set(left["window"].unique())
            starts = [one.start for one in self._windows if one.start in wanted or None in wanted]
            if not starts:
                continue
            seen = pl.concat(map(self._stored, starts)).join(left, "digest", "semi", maintain_order="left")
            for likeness in likenesses:
                keys = ["digest", *likeness]
                matched = left.select("row", *keys).join(seen.unique(keys, keep="last"), keys)
                found.append(matched.select(*_FOUND, "row"))
                if (left := left.join(matched, "row", "anti")).is_empty():
                    break
        return pl.concat(found)

    def _stored(self, start: int) -> pl.DataFrame:
        if start not in self._seen:
            posts = self._results.posts(start).drop_nulls("text")
            posts = posts.with_columns(pl.coalesce("corrected", "class").alias("class"))
            self._seen[start] = posts.select("id", "time", _DIGEST, *_FOUND)
        return self._seen[start]


def _numbered(batches: Iterable[Batch]) -> Iterator[Posts]:
    """Their posts in large parts. Each record has a `row`, whether or not it is a post."""
    parts, rows = [], 0
    for batch in batches:
        others = batch.skipped + len(batch.rejections)
        places = pl.Series(batch.origins, dtype=pl.Int64)
        if places.is_duplicated().any():  # A page of results: each of its posts is a row.
            places = pl.int_range(len(places), eager=True)
        parts.append(batch.posts.select(*READ, row=places + rows))
        rows += max(len(places) + others, places[-1] + 1 if len(places) else 0)
        if sum(map(len, parts)) >= PART_POSTS:
            yield pl.concat(parts, rechunk=True)
            parts = []
    yield pl.concat([READ.to_frame().with_columns(row=pl.lit(0, pl.Int64)), *parts], rechunk=True)
