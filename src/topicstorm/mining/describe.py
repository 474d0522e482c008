"""Topics as an analyst reads them."""

import unicodedata
from collections import Counter, defaultdict
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicstorm.core.arrays import first_of_runs, flatten
from topicstorm.mining.keywords import KEYWORDS
from topicstorm.mining.matrix import Labels, Terms, distinct, find_terms, first_of_each, look_up
from topicstorm.mining.model import TopicModel
from topicstorm.mining.muting import muted_hashtags, without_muted
from topicstorm.mining.wording import GAPS, Phrase, Word, choose_name, choose_phrases, choose_words
from topicstorm.posts import Posts
from topicstorm.results import Example, Topic
from topicstorm.settings import Task

READ_TEXTS = 60  # Of each topic, for spellings, phrases and examples.
HASHTAGS = 5
EXAMPLES = 3
NEW_WORDS = 5
PERVASIVE = 0.25
_FRAGMENT = r"^@|…\s*(?:https?://\S*)?$"  # A reply, or a post that was cut short, does not stand alone.

Indices = NDArray[np.intp]


class Description(NamedTuple):
    topic: Topic  # With its id for a name, and its counts left at 0.
    name: list[Phrase]  # The parts of the one that this window suggests.
    new_words: list[str]


class _Reading(NamedTuple):
    """The texts that are read, and where they use one of their own topic's leading keywords."""

    posts: Posts
    places: Indices  # Each text's topic.
    terms: Terms
    offsets: NDArray[np.int64]  # Of each text's terms.
    # For each use, in order.
    rows: Indices
    positions: Indices  # Among the terms.
    ranks: Indices  # Among the topic's keywords.
    spellings: pl.Series


def describe_topics(
    task: Task, model: TopicModel, ids: list[str], sample: Posts, assignment: Labels
) -> list[Description]:
    """Each of the model's topics, from the window's sample."""
    chosen = first_of_each(assignment + 1, READ_TEXTS)
    chosen = chosen[assignment[chosen] >= 0]
    unmuted = pl.DataFrame([sample[column].gather(chosen) for column in ("id", "text", "terms", "words")])
    depth = min(2 * task.keywords + 5, KEYWORDS)
    read = _read(model, without_muted(task, unmuted), assignment[chosen].astype(np.intp), depth)
    words, phrases = _words(model, read), _phrases(read)
    examples = _examples(model, read, np.diff(read.offsets) < unmuted["terms"].list.len().to_numpy())
    hashtags = _hashtags(sample, assignment, muted_hashtags(task))

    descriptions = []
    for place, topic in enumerate(ids):
        best_words, best_phrases = choose_words(words[place]), choose_phrases(phrases[place], words[place])
        described = Topic(
            topic=topic,
            name=topic,
            words=[word.spelling for word in islice(best_words.values(), task.keywords)],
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
        risen = model.risen[place].tolist() if len(model.risen) else [False] * KEYWORDS
        new_words = [word.spelling for rank, word in best_words.items() if risen[rank]][:NEW_WORDS]
        name = choose_name(*_staples(model, place, best_words, best_phrases))
        descriptions.append(Description(described, name, new_words))
    return descriptions


def _staples(
    model: TopicModel, place: int, words: dict[int, Word], phrases: list[Phrase]
) -> tuple[dict[int, Word], list[Phrase]]:
    """A name lasts, so it is made of words that the story is sure to go on using, or of its best alone."""
    if not len(model.staple):
        return words, phrases
    is_staple = model.staple[place].tolist()
    staples = {rank: word for rank, word in words.items() if is_staple[rank]}
    lasting = [phrase for phrase in phrases if all(is_staple[rank] for rank in phrase.ranks)]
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


def _read(model: TopicModel, posts: Posts, places: Indices, depth: int) -> _Reading:
    tokens, offsets = flatten(model.aliases.resolve(posts["terms"]))
    terms, rows = tokens.to_numpy(), np.repeat(np.arange(len(posts)), np.diff(offsets))
    topics, ranks = np.nonzero(model.keywords.rates[:, :depth])
    # Terms are hashes, so a term times an odd number of the topic's is a hash of the pair.
    keys = model.keywords.terms[topics, ranks] * (2 * topics + 1).astype(np.uint64)
    order = np.argsort(keys)
    found = find_terms(keys[order], terms * (2 * places + 1).astype(np.uint64)[rows])
    used = np.flatnonzero(found >= 0)
    spellings = flatten(posts["words"])[0].gather(used)
    return _Reading(posts, places, terms, offsets, rows[used], used, ranks[order][found[used]], spellings)


def _words(model: TopicModel, read: _Reading) -> dict[int, dict[int, Word]]:
    """Each topic's keywords by rank, in their commonest spelling."""
    keywords = read.places[read.rows] * KEYWORDS + read.ranks
    spelled = read.spellings.hash().to_numpy() + keywords.astype(np.uint64)
    _, firsts, counts = np.unique(spelled, return_index=True, return_counts=True)
    firsts = firsts[np.lexsort((firsts, -counts, keywords[firsts]))]
    best = firsts[first_of_runs(keywords[firsts])]
    places, ranks = np.divmod(keywords[best], KEYWORDS)
    rates, sizes = model.keywords.rates[places, ranks], model.sizes[places]
    everywhere = look_up(model.vocabulary, model.shares, model.keywords.terms[places, ranks]) * model.texts
    is_pervasive = everywhere - rates * sizes > PERVASIVE * np.maximum(model.texts - sizes, 1)
    found = zip(read.spellings.gather(best).to_list(), rates.tolist(), is_pervasive.tolist(), strict=True)
    words: dict[int, dict[int, Word]] = defaultdict(dict)
    for place, rank, word in zip(places.tolist(), ranks.tolist(), map(Word._make, found), strict=True):
        words[place][rank] = word
    return words


def _phrases(read: _Reading) -> dict[int, list[Phrase]]:
    """Runs of two or three keywords that a tenth of a topic's texts spell out just so."""
    rows, positions, places = read.rows, read.positions, read.places[read.rows]
    sizes = np.bincount(read.places)
    least, texts = np.maximum(3, sizes / 10), read.posts["text"].to_list()
    phrases: dict[int, list[Phrase]] = defaultdict(list)
    for length in (2, 3):
        reach, shape = length - 1, (len(sizes) + 1, *[KEYWORDS] * length)
        adjacent = (rows[reach:] == rows[:-reach]) & (positions[reach:] - positions[:-reach] == reach)
        spans = np.flatnonzero(adjacent) + np.arange(length)[:, None]
        keys = np.ravel_multi_index((places[spans[0]], *read.ranks[spans]), shape)
        _, inverse, repeats = np.unique(keys, return_inverse=True, return_counts=True)
        spans = spans[:, repeats[inverse] >= least[places[spans[0]]]]
        runs = zip(places[spans[0]].tolist(), *read.ranks[spans].tolist(), strict=True)
        spellings = zip(*(read.spellings.gather(span).to_list() for span in spans), strict=True)
        variants: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for run, words, row in zip(runs, spellings, rows[spans[0]].tolist(), strict=True):
            if spelling := _as_written(words, texts[row] or ""):
                variants[run].append(spelling)
        for (place, *ranks), found in variants.items():
            if len(found) >= least[place] and len(set(ranks)) == length:
                spelling = max(dict.fromkeys(found), key=found.count)
                if not _is_marked(spelling):
                    phrases[place].append(Phrase(spelling, ranks, len(found) / int(sizes[place])))
    return phrases


def _as_written(words: tuple[str, ...], text: str) -> str | None:
    """The words as one phrase of the text, such as "Tree of Life" or "pre-existing conditions"."""
    phrase, *rest = words
    for word in rest:
        if not (gap := next((gap for gap in GAPS if f"{phrase}{gap}{word}" in text), None)):
            return None
        phrase += gap + word
    return phrase


def _is_marked(spelling: str) -> bool:
    """A run of hashtags or emoji is no phrase."""
    return any(sign == "#" or unicodedata.category(sign) == "So" for sign in spelling)


def _examples(model: TopicModel, read: _Reading, has_muted: NDArray[np.bool_]) -> dict[int, list[Example]]:
    """Each topic's most typical posts, passing over any that mostly repeats one already chosen."""
    rows, ranks = np.divmod(distinct(read.rows * KEYWORDS + read.ranks), KEYWORDS)
    weights = np.bincount(rows, model.keywords.rates[read.places[rows], ranks], len(read.posts))
    scores = weights / np.sqrt(np.diff(read.offsets) + 10)
    scores[read.posts["text"].str.contains(_FRAGMENT).fill_null(False).to_numpy()] /= 2
    order = np.lexsort((-scores, has_muted))
    best = order[first_of_each(read.places[order], 4 * EXAMPLES)]
    ends = read.offsets.tolist()
    candidates = (read.posts[column].gather(best).to_list() for column in ("id", "text"))
    different: dict[int, list[tuple[Example, set[int]]]] = defaultdict(list)
    alike: dict[int, list[Example]] = defaultdict(list)
    for row, place, post, text in zip(best.tolist(), read.places[best].tolist(), *candidates, strict=True):
        if text is not None and len(different[place]) < EXAMPLES:
            own = set(read.terms[ends[row] : ends[row + 1]].tolist())
            if all(2 * len(own & other) < len(own | other) for _, other in different[place]):
                different[place].append((Example(post, text), own))
            else:
                alike[place].append(Example(post, text))
    chosen = {
        place: [*(one for one, _ in found), *alike[place]][:EXAMPLES] for place, found in different.items()
    }
    return defaultdict(list, chosen)
