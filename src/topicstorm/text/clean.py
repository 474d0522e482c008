"""The standard cleaner."""

import numpy as np
import polars as pl

from topicstorm.core.arrays import flatten, unflatten
from topicstorm.posts import HASHTAG, KIND_MASK, Posts
from topicstorm.text.languages import choose_languages
from topicstorm.text.lexicon import Lexicon
from topicstorm.text.tokens import split_at_spaces, unescape

# A call takes one and puts it back, so threads never share a lexicon and a failed call's is dropped.
_idle_lexicons: list[Lexicon] = []


def clean(posts: Posts) -> Posts:
    """Unescape `text` and add these columns. A post's values depend on that post alone.

    terms        its content words, hashtags (each followed by its own words) and emoji, in order
    words        how the post spells each of those terms
    hashtags     its distinct hashtags, case-folded, without "#"
    fingerprint  equal for texts that differ only in links, mentions, numbers, case, punctuation or "RT"
    """
    try:
        lexicon = _idle_lexicons.pop()
    except IndexError:
        lexicon = Lexicon()
    cleaned = _clean(posts, lexicon)
    if not lexicon.is_full():
        _idle_lexicons.append(lexicon)
    return cleaned


def _clean(posts: Posts, lexicon: Lexicon) -> Posts:
    texts = unescape(posts["text"])
    tokens, offsets = lexicon.tokens(*flatten(split_at_spaces(texts)))
    sums = np.zeros(len(tokens) + 1, np.uint64)
    np.cumsum(lexicon.fingerprints.take(tokens), out=sums[1:])
    fingerprints = np.diff(sums[offsets])

    languages = choose_languages(posts["lang"], lexicon.votes.take(tokens), offsets)
    entries, offsets = lexicon.entries(tokens, offsets, languages)
    terms = lexicon.terms.take(entries)

    tagged = np.flatnonzero(terms & KIND_MASK == HASHTAG)
    rows = np.searchsorted(offsets, tagged, "right").astype(np.uint64)
    tagged = tagged[pl.Series(terms[tagged] + rows).is_first_distinct().to_numpy()]
    return posts.with_columns(
        terms=unflatten(pl.Series(terms), offsets),
        words=unflatten(lexicon.words.gather(entries.astype(np.uint32)), offsets),
        hashtags=unflatten(lexicon.hashtags.gather(entries[tagged]), np.searchsorted(tagged, offsets)),
        text=texts,
        fingerprint=fingerprints,
    )
