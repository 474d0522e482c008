"""Topics as an analyst reads them."""

from collections import Counter, defaultdict
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicstorm.core.arrays import flatten
from topicstorm.mining.keywords import KEYWORDS
from topicstorm.mining.matrix import Labels, first_of_each, look_up
from topicstorm.mining.model import TopicModel
from topicstorm.mining.muting import muted_hashtags, without_muted
from topicstorm.mining.wording import Phrase, Word, choose_name, choose_phrases, choose_words
from topicstorm.posts import Posts
from topicstorm.results import Example, Topic
from topicstorm.settings import Task

READ_TEXTS = 60  # Of each topic, for spellings, phrases and examples.
HASHTAGS = 5
EXAMPLES = 3
NEW_WORDS = 5
PERVASIVE = 0.25
_FRAGMENT = r"^@|…\s*(?:https?://\S*)?$"  # A reply, or a post that was cut short, does not stand alone.
_READ = ("id", "text", "terms", "words")


def describe_topics(
    task: Task, model: TopicModel, ids: list[str], sample: Posts, assignment: Labels
) -> tuple[list[Topic], dict[str, list[str]]]:
    """Each of the model's topics, from the window's sample, with its counts left at 0. Also, by its id, the
    words that are newly said in it.
    """
    chosen = first_of_each(assignment + 1, READ_TEXTS)
    chosen = chosen[assignment[chosen] >= 0]
    unmuted = pl.DataFrame([pl.Series("place", assignment), *map(sample.get_column, _READ)])[chosen]
    read = without_muted(task, unmuted)
    read = read.with_columns(model.aliases.resolve(read["terms"]))
    uses = _keyword_uses(model, read, min(2 * task.keywords + 5, KEYWORDS))

    words, phrases = _words(model, uses), _phrases(read, uses)
    examples = _examples(read, uses, (read["terms"].list.len() < unmuted["terms"].list.len()).to_numpy())
    hashtags = _hashtags(sample, assignment, muted_hashtags(task))

    topics, new_words = [], {}
    for place, topic in enumerate(ids):
        best_words, best_phrases = choose_words(words[place]), choose_phrases(phrases[place], words[place])
        described = Topic(
            topic=topic,
            name=choose_name(*_staples(model, place, best_words, best_phrases)) or topic,
            words=[word.spelling for word in best_words.values()][: task.keywords],
            phrases=[phrase.spelling for phrase in best_phrases],
            hashtags=hashtags[place],
            posts=0,
            texts=0,
            authors=None,
            classes={},
            examples=examples[place],
            headline=next(iter(examples[place]), None),
            activity=model.activity[place] if model.activity else [],
        )
        topics.append(described)
        risen = model.risen[place] if len(model.risen) else np.zeros(KEYWORDS, bool)
        new_words[topic] = [word.spelling for rank, word in best_words.items() if risen[rank]][:NEW_WORDS]
    return topics, new_words


def _staples(
    model: TopicModel, place: int, words: dict[int, Word], phrases: list[Phrase]
) -> tuple[dict[int, Word], list[Phrase]]:
    """A name lasts, so it is made of words that the story is sure to go on using, or of its best alone."""
    if not len(model.staple):
        return words, phrases
    staples = {rank: word for rank, word in words.items() if model.staple[place, rank]}
    lasting = [phrase for phrase in phrases if model.staple[place, phrase.ranks].all()]
    return staples or dict(islice(words.items(), 1)), lasting


def _hashtags(sample: Posts, assignment: Labels, muted: list[str]) -> dict[int, list[str]]:
    """Each topic's commonest."""
    tags, offsets = flatten(sample["hashtags"])
    uses = zip(np.repeat(assignment, np.diff(offsets)).tolist(), tags.to_list(), strict=True)
    ranked = sorted((-count, tag, place) for (place, tag), count in Counter(uses).items() if place >= 0)
    hashtags: dict[int, list[str]] = defaultdict(list)
    for _, tag, place in ranked:
        if len(hashtags[place]) < HASHTAGS and tag not in muted:
            hashtags[place].append(tag)
    return hashtags


def _keyword_uses(model: TopicModel, read: Posts, depth: int) -> pl.DataFrame:
    """Where the posts use one of their own topic's first `depth` keywords, in order."""
    terms, offsets = flatten(read["terms"])
    rows = np.repeat(np.arange(len(read)), np.diff(offsets))
    tokens = pl.DataFrame({"place": read["place"].to_numpy()[rows], "term": terms, "row": rows})
    places, ranks = np.nonzero(model.keywords.rates[:, :depth])
    keywords = pl.DataFrame(
        {
            "place": places.astype(np.int32),
            "rank": ranks,
            "term": model.keywords.terms[places, ranks],
            "rate": model.keywords.rates[places, ranks],
        }
    )
    uses = tokens.with_row_index("position").join(keywords, ["place", "term"], maintain_order="left")
    return uses.with_columns(spelling=flatten(read["words"])[0].gather(uses["position"]))


def _words(model: TopicModel, uses: pl.DataFrame) -> dict[int, dict[int, Word]]:
    """Each topic's keywords by rank, in their commonest spelling."""
    counts = uses.group_by("place", "rank", "spelling").agg(pl.len(), pl.col("term", "rate").first())
    counts = counts.sort("place", "rank", "len", "spelling", descending=[False, False, True, True])
    best = counts.unique(["place", "rank"], keep="first", maintain_order=True)
    sizes = model.sizes[best["place"].to_numpy()]
    everywhere = look_up(model.vocabulary, model.shares, best["term"].to_numpy()) * model.texts
    elsewhere = (everywhere - best["rate"].to_numpy() * sizes) / np.maximum(model.texts - sizes, 1)
    words: dict[int, dict[int, Word]] = defaultdict(dict)
    for place, rank, *word in best.select("place", "rank", "spelling", "rate", elsewhere > PERVASIVE).rows():
        words[place][rank] = Word(*word)
    return words


def _phrases(read: Posts, uses: pl.DataFrame) -> dict[int, list[Phrase]]:
    """Runs of two or three keywords that a tenth of a topic's texts spell out just so."""
    rows, positions = uses["row"].to_numpy(), uses["position"].to_numpy()
    places, ranks = uses["place"].to_numpy(), uses["rank"].to_numpy()
    sizes = np.bincount(read["place"].to_numpy())
    phrases: dict[int, list[Phrase]] = defaultdict(list)
    for length in (2, 3):
        reach = length - 1
        adjacent = (rows[reach:] == rows[:-reach]) & (positions[reach:] - positions[:-reach] == reach)
        spans = np.flatnonzero(adjacent) + np.arange(length)[:, None]
        keys = np.ravel_multi_index((places[spans[0]], *ranks[spans]), (len(sizes) + 1, *[KEYWORDS] * length))
        _, inverse, repeats = np.unique(keys, return_inverse=True, return_counts=True)
        least = np.maximum(3, sizes / 10)
        common = repeats[inverse] >= least[places[spans[0]]]
        spans = spans[:, common]
        spellings = pl.concat_str([pl.lit(uses["spelling"].gather(span)) for span in spans], separator=" ")
        found = pl.DataFrame(
            {"key": keys[common], "start": spans[0], "text": read["text"].gather(rows[spans[0]])}
        )
        found = found.with_columns(spelling=spellings).filter(
            pl.col("text").str.contains(pl.col("spelling"), literal=True),
            ~pl.col("spelling").str.contains(r"[^\w\s'’]"),
        )
        variants = found.group_by("key", "spelling").agg(pl.len(), pl.col("start").first())
        variants = variants.sort("len", "spelling", descending=True)
        totals = variants.group_by("key").agg(pl.col("start", "spelling").first(), pl.col("len").sum())
        for _, start, spelling, count in totals.iter_rows():
            place, parts = int(places[start]), ranks[start : start + length].tolist()
            if count >= least[place] and len(set(parts)) == length:
                phrases[place].append(Phrase(spelling, parts, count / sizes[place]))
    return phrases


def _examples(read: Posts, uses: pl.DataFrame, has_muted: NDArray[np.bool_]) -> dict[int, list[Example]]:
    """Each topic's most typical posts, passing over any that mostly repeats one already chosen."""
    rows = uses["row"].to_numpy()
    firsts = np.unique(rows * KEYWORDS + uses["rank"].to_numpy(), return_index=True)[1]
    weights = np.bincount(rows[firsts], uses["rate"].to_numpy()[firsts], len(read))
    scores = weights / np.sqrt(read["terms"].list.len().to_numpy() + 10)
    scores[read["text"].str.contains(_FRAGMENT).fill_null(False).to_numpy()] /= 2
    order = np.lexsort((-scores, has_muted))
    best = order[first_of_each(read["place"].to_numpy()[order], 4 * EXAMPLES)]
    terms, offsets = flatten(read["terms"])
    hashes, ends = terms.to_numpy(), offsets.tolist()
    candidates = (read[column].gather(best).to_list() for column in ("place", "id", "text"))
    different: dict[int, list[tuple[Example, set[int]]]] = defaultdict(list)
    alike: dict[int, list[Example]] = defaultdict(list)
    for row, place, post, text in zip(best.tolist(), *candidates, strict=True):
        if text is not None and len(different[place]) < EXAMPLES:
            own = set(hashes[ends[row] : ends[row + 1]].tolist())
            if all(2 * len(own & other) < len(own | other) for _, other in different[place]):
                different[place].append((Example(post, text), own))
            else:
                alike[place].append(Example(post, text))
    chosen = {
        place: [*(one for one, _ in found), *alike[place]][:EXAMPLES] for place, found in different.items()
    }
    return defaultdict(list, chosen)
