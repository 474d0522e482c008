"""Counting a window's posts by topic: classes, groups, authors and copies.

Counts of posts are scaled up from a sample. Counts of distinct things stay, as lower bounds.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from topicstorm.classify.classes import MAX_CLASSES
from topicstorm.core.counting import Groups, by_size
from topicstorm.mining.copies import MOST_COPIES, are_surplus_copies
from topicstorm.mining.matrix import UNASSIGNED, Labels, count_terms
from topicstorm.mining.model import TopicModel
from topicstorm.posts import Posts, group_columns
from topicstorm.results import MAX_GROUPS, OTHER, Author, Confusion, Example, Flag, Flood, Topic

TOP_AUTHORS = 5
FLAGGED_POSTS = 10
FLAGGED_SHARE = 0.5
MAX_FLOODS = 5
FLOOD_SHARE, FLOOD_POSTS = 0.01, 200  # Of a window: either will do.
QUOTED_ONE_IN = 32


def quotable(posts: Posts) -> pl.Series:
    """The texts of a fixed few posts, so that a flood outside the mining sample can still be quoted."""
    rows = np.flatnonzero(posts["id"].hash().to_numpy() % QUOTED_ONE_IN == 0)
    quotes = pl.Series("quote", dtype=pl.String).clear(len(posts))
    # Through Python, so that the other texts' memory is let go.
    return quotes.scatter(rows, pl.Series(posts["text"][rows].to_list(), dtype=pl.String))


def count_groups(
    by: Sequence[str], posts: Posts, key: str, sampled: float = 1, known: Groups | None = None
) -> tuple[Groups, dict[object, Groups]]:
    """For all of `posts`, and for each value of `key`. The values already `known` keep their places."""
    totals: Groups = {}
    parts: dict[object, Groups] = defaultdict(dict)
    for column, values in zip(by, group_columns(by), strict=True):
        pairs = posts.select(part=key, value=values).drop_nulls("value")
        sizes = pairs.group_by("value").len().sort("len", "value", descending=[True, False])
        ranked = dict.fromkeys([*(known or {}).get(column, {}), *sizes["value"].head(MAX_GROUPS + 1)])
        kept = [value for value in ranked if value != OTHER][:MAX_GROUPS]
        pairs = pairs.with_columns(pl.when(pl.col("value").is_in(kept)).then("value").fill_null(OTHER))
        total, counts = Counter[str](), defaultdict[object, dict[str, int]](dict)
        for part, value, count in pairs.group_by("part", "value").len().iter_rows():
            total[value] += count
            counts[part][value] = count
        totals[column] = by_size(total, sampled)
        for part, mix in counts.items():
            parts[part][column] = by_size(mix, sampled)
    return totals, parts


def count_classes(posts: Posts, earlier: Confusion | None = None) -> tuple[dict[str, int], Confusion]:
    """Posts by predicted class, and the labelled ones by label too. Those add to `earlier`."""
    classes: Counter[str] = Counter()
    confusion = {label: dict(row) for label, row in (earlier or {}).items()}
    for label, predicted, size in posts.group_by("label", "class", maintain_order=True).len().iter_rows():
        if predicted is not None:
            classes[predicted] += size
        if label and (label in confusion or len(confusion) < MAX_CLASSES):
            row = confusion.setdefault(label, {})
            row[predicted or ""] = row.get(predicted or "", 0) + size
    return classes, {label: by_size(confusion[label]) for label in sorted(confusion)}


def count_copies(tallied: Posts) -> Posts:
    """How many posts each distinct text has."""
    return tallied.group_by("assignment", "fingerprint").len()


def count_topics(
    topics: list[Topic],
    ids: list[str],
    tallied: Posts,
    copies: Posts,
    groups: Mapping[object, Groups],
    sampled: float,
) -> list[Topic]:
    """Largest first."""
    each = pl.col("len").cast(pl.Int64)
    sizes = copies.group_by("assignment").agg(posts=each.sum(), texts=pl.len(), pairs=(each * each).sum())
    counts = {place: figures for place, *figures in sizes.iter_rows()}
    classes: dict[int, dict[str, int]] = defaultdict(dict)
    for place, label, posts in tallied.group_by("assignment", "class").len().drop_nulls().iter_rows():
        classes[place][label] = posts
    voices = _count_authors(tallied)
    places = {topic: place for place, topic in enumerate(ids)}

    def counted(topic: Topic) -> Topic:
        place = places[topic.topic]
        posts, texts, pairs = counts.get(place, (0, 0, 0))
        authors, signed, leaders = voices.get(place, (None, 0, []))
        return replace(
            topic,
            posts=round(posts / sampled),
            texts=texts,
            copies=round(pairs / posts, 2) if posts else 1,
            classes=by_size(classes[place], sampled),
            groups=groups.get(place, {}),
            authors=authors,
            top_authors=[
                Author(one["author"], round(one["len"] / sampled), one["id"] or "")
                for one in leaders
                if one["len"] > 1
            ],
            concentration=round(sum(one["len"] for one in leaders) / signed, 3) if signed else None,
            flag=_flag(posts, texts, leaders[0] if leaders else None, len(tallied)),
        )

    return sorted(map(counted, topics), key=lambda topic: (-topic.posts, places[topic.topic]))


def flag_templates(
    topics: list[Topic], model: TopicModel, ids: list[str], sample: Posts, assignment: Labels
) -> list[Topic]:
    """A bot that varies a word or two of its text makes a flood of texts that all differ."""
    sizes = np.bincount(assignment + 1, minlength=len(ids) + 1)[1:]
    if sizes.max(initial=0) <= MOST_COPIES:
        return topics
    counts = count_terms(model.aliases.resolve(sample["terms"]), model.vocabulary)
    surplus = np.bincount(assignment + 1, are_surplus_copies(counts, model.vocabulary), len(ids) + 1)[1:]
    flooded = {ids[place] for place in np.flatnonzero(surplus > FLAGGED_SHARE * sizes)}
    return [replace(one, flag=one.flag or "flood") if one.topic in flooded else one for one in topics]


def find_floods(
    ids: list[str], sample: Posts, tallied: Posts, copies: Posts, groups: Groups, sampled: float
) -> list[Flood]:
    """The texts that were posted most often. Mining counts each once, so it may have no topic."""
    least = max(FLAGGED_POSTS, min(FLOOD_SHARE * len(tallied), FLOOD_POSTS * sampled))
    if not (copies["len"] >= least / 2).any():
        return []
    # A fingerprint of 0 is that of every post with no word. A text's copies seldom differ in topic.
    ranked = copies.filter(pl.col("fingerprint") != 0).sort("len", "assignment", descending=True)
    texts = ranked.group_by("fingerprint").agg(pl.col("assignment").first(), pl.col("len").sum())
    texts = texts.filter(pl.col("len") >= least).sort("len", "fingerprint", descending=True)
    floods = []
    for fingerprint, place, posts in texts.head(MAX_FLOODS).iter_rows():
        same = pl.col("fingerprint") == pl.lit(fingerprint, pl.UInt64)
        members = tallied.filter(same).sort("time", "id")
        quotes = pl.concat([sample.filter(same).select("id", "text"), members.select("id", text="quote")])
        quotes = quotes.drop_nulls()
        floods.append(
            Flood(
                fingerprint=f"{fingerprint:016x}",
                posts=round(posts / sampled),
                authors=members["author"].drop_nulls().n_unique() or None,
                topic=None if place == UNASSIGNED else ids[place],
                example=Example(*quotes.row(0)) if len(quotes) else None,
                groups=count_groups(list(groups), members, "fingerprint", sampled, groups)[0],
            )
        )
    return floods


def _count_authors(tallied: Posts) -> dict[int, tuple[int, int, list[dict[str, Any]]]]:
    """By topic: its authors, its posts that name one, and its top authors with their posts `overall`."""
    if tallied["author"].null_count() == len(tallied):
        return {}
    voices = (
        tallied.lazy()
        .drop_nulls("author")
        .group_by("assignment", "author")
        .agg(pl.len(), pl.col("id").min())
        .with_columns(overall=pl.col("len").sum().over("author"))
        .sort("len", "author", descending=[True, False])
        .group_by("assignment")
        .agg(
            authors=pl.len(),
            signed=pl.col("len").sum(),
            leaders=pl.struct("author", "len", "id", "overall").head(TOP_AUTHORS),
        )
        .collect()
    )
    return {place: (authors, signed, leaders) for place, authors, signed, leaders in voices.iter_rows()}


def _flag(posts: int, texts: int, leader: dict[str, Any] | None, total: int) -> Flag | None:
    """An account that writes much of the whole stream, such as a news outlet, is running no campaign."""
    if leader and leader["len"] >= max(FLAGGED_POSTS, FLAGGED_SHARE * posts):
        elsewhere = (leader["overall"] - leader["len"]) / max(total - posts, 1)
        if total > posts and elsewhere < leader["len"] / posts / 10:
            return "campaign"
    return "flood" if posts - texts >= max(FLAGGED_POSTS, FLAGGED_SHARE * posts) else None
