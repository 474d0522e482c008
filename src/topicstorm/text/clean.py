"""The standard cleaner."""

from functools import lru_cache
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from topicstorm.posts import HASHTAG, KIND_MASK, Posts, factorize, flatten, nest, stable_hash
from topicstorm.text.languages import EVERY_LANGUAGE, LANGUAGES, choose_languages, stop_languages
from topicstorm.text.tokens import CACHED_TOKENS, analyse, fold, tokenize, unescape


def clean(posts: Posts) -> Posts:
    """Unescape `text` and add these columns. A post's values depend on that post alone.

    terms        its content words, hashtags (each followed by its own words) and emoji, in order
    words        how the post spells each of those terms
    hashtags     its distinct hashtags, case-folded, without "#"
    fingerprint  equal for texts that differ only in links, mentions, numbers, case, punctuation or "RT"
    """
    texts = unescape(posts["text"])
    tokens, offsets = flatten(tokenize(texts))
    codes, distinct = factorize(tokens)
    uses = sparse.csr_array((np.ones(len(codes), np.uint8), codes, offsets), (len(posts), len(distinct)))
    traits = np.fromiter(chain.from_iterable(map(_traits, distinct)), np.uint64).reshape(-1, 2)
    votes = (traits[:, :1] >> np.arange(len(LANGUAGES), dtype=np.uint64) & 1).astype(np.float32)
    languages = choose_languages(posts["lang"], uses @ votes)
    rows = np.repeat(np.arange(len(posts)), np.diff(offsets))
    columns = _term_columns(distinct, codes, languages[rows], rows, len(posts))
    return posts.with_columns(*columns, text=texts, fingerprint=uses @ traits[:, 1])


@lru_cache(CACHED_TOKENS)
def _traits(token: str) -> tuple[int, int]:
    """The languages that a token votes for, and what it adds to a fingerprint."""
    folded = fold(token)
    languages = stop_languages().get(folded, 0)
    ignored = folded == "rt" or folded.isdigit()
    return (0 if languages == EVERY_LANGUAGE else languages), (0 if ignored else stable_hash(folded))


def _term_columns(
    distinct: list[str],
    codes: NDArray[np.uint32],
    languages: NDArray[np.int64],
    rows: NDArray[np.int64],
    count: int,
) -> list[pl.Series]:
    """Analyse each distinct (token, language) once, then lay the results out post by post."""
    pairs = languages * len(distinct) + codes
    used = np.zeros(len(LANGUAGES) * len(distinct), bool)
    used[pairs] = True
    pair_languages, pair_codes = np.divmod(np.flatnonzero(used), max(len(distinct), 1))
    analyses = list(map(analyse, map(distinct.__getitem__, pair_codes.tolist()), pair_languages.tolist()))
    entries = list(chain.from_iterable(analyses))
    spellings = pl.Series([spelling for spelling, _ in entries], dtype=pl.String)
    terms = np.array([term for _, term in entries], np.uint64)

    sizes = np.fromiter(map(len, analyses), np.int64, len(analyses))
    analysis = (np.cumsum(used, dtype=np.int32) - 1)[pairs]
    repeats = sizes[analysis]
    shifts = np.cumsum(sizes)[analysis] - np.cumsum(repeats)
    entry = np.repeat(shifts, repeats) + np.arange(repeats.sum())
    rows = np.repeat(rows, repeats)
    found = pl.DataFrame({"terms": terms[entry], "words": spellings.gather(entry)})

    is_tag = terms & KIND_MASK == HASHTAG
    names = pl.Series([fold(tag[1:]) for tag in spellings.filter(is_tag)], dtype=pl.String)
    tagged = is_tag[entry]
    tags = pl.DataFrame({"row": rows[tagged], "hashtags": names.gather(np.cumsum(is_tag)[entry[tagged]] - 1)})
    tags = tags.unique(maintain_order=True)
    return [*nest(found, rows, count), *nest(tags.drop("row"), tags["row"].to_numpy(), count)]
